package models_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

// see stores a sighting of tools given as name=description, and tells how each stands.
func (b *fixture) see(sighting models.ToolSync, tools string) string {
	sighting.ServerID = b.server.ID
	sighting.MaxTools = 3
	for tool := range strings.FieldsSeq(tools) {
		name, description, _ := strings.Cut(tool, "=")
		seen, err := models.ClassifyTool(fmt.Appendf(nil, `{"name":%q,"description":%q}`, name, description))
		storetest.Must(b.t, err)
		sighting.Seen = append(sighting.Seen, seen)
	}
	b.write(func(tx *models.TeamTx) error {
		_, err := tx.SyncTools(sighting)
		return err
	})
	stored, err := b.read().Tools(b.server.ID)
	storetest.Must(b.t, err)
	var states []string
	for _, tool := range stored {
		states = append(states, tool.Name+":"+string(tool.Review))
	}
	return strings.Join(states, " ")
}

func TestToolsAreComparedWithTheirPins(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		whole := models.ToolSync{Complete: true}
		page := models.ToolSync{}
		b.want("registered", b.see(models.ToolSync{Complete: true, Trusted: true}, "a=1 b=1"), "a:reviewed b:reviewed")
		before, _ := b.read().ConfigVersion()
		b.want("reordered", b.see(whole, "b=1 a=1"), "b:reviewed a:reviewed")
		after, _ := b.read().ConfigVersion()
		b.want("version", after, before)
		b.want("a page, up to the limit", b.see(page, "a=2 c=1 d=1"), "b:reviewed a:changed c:new")
		b.want("changed again", b.see(whole, "a=3 c=2"), "a:changed c:new")
		tool, err := b.read().ToolByName(b.server.ID, "a")
		storetest.Must(t, err)
		b.want("pin", tool.PinnedDefinition, `{"name":"a","description":"1"}`)
		b.want("changed back, and back changed", b.see(whole, "a=1 b=2"), "a:reviewed b:changed")
		_, err = b.read().ToolByName(b.server.ID, "c")
		b.want("a tool that nobody reviewed", err, models.ErrNotFound)

		tool, _ = b.read().ToolByName(b.server.ID, "a")
		tool.Unpinned = true
		b.write(func(tx *models.TeamTx) error { return tx.UpdateTool(&tool) })
		b.want("unpinned", b.see(whole, "a=4"), "a:reviewed")
	})
}

func TestABuiltInServersToolsStayReviewedWhenAReleaseChangesThem(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.see(models.ToolSync{Complete: true, Trusted: true}, "a=1")
		b.want("upgraded", b.see(models.ToolSync{Complete: true, BuiltIn: true}, "a=2 b=1"), "a:reviewed b:new")
	})
}
