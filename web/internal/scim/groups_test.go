package scim

import (
	"slices"
	"strings"
	"testing"

	"toolgate/models"
)

func TestVeryManyRemovalsFromALargeGroupAreRefused(t *testing.T) {
	removal := operation{attribute: "members", remove: true}
	group := models.DirectoryGroup{UserIDs: make([]string, maxSearchedMembers+1)}
	if err := changeGroup(&group, slices.Repeat([]operation{removal}, 2)); err == nil || !strings.Contains(err.Error(), "limit of") {
		t.Errorf("got %v", err)
	}
}
