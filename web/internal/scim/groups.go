package scim

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/models"
)

const groupSchema = coreSchemas + ":Group"

// maxSearchedMembers bounds one request's work under the team's lock, since each removal searches all of a group.
const maxSearchedMembers = 1_000_000

type groupMember struct {
	Value string `json:"value"`
}

type group struct {
	Schemas     []string      `json:"schemas"`
	ID          string        `json:"id"`
	ExternalID  string        `json:"externalId,omitempty"`
	DisplayName string        `json:"displayName"`
	Members     []groupMember `json:"members,omitzero"`
	Meta        meta          `json:"meta"`
}

func (c call) group(stored models.DirectoryGroup) group {
	shown := group{
		Schemas: []string{groupSchema}, ID: stored.ID, ExternalID: stored.ExternalID, DisplayName: stored.DisplayName,
		Meta: c.meta("Group", stored.ID, stored.Created, stored.Updated),
	}
	if strings.Contains(strings.ToLower(c.URL.Query().Get("excludedAttributes")), "members") {
		return shown
	}
	shown.Members = []groupMember{}
	for _, id := range stored.UserIDs {
		shown.Members = append(shown.Members, groupMember{id})
	}
	return shown
}

func memberAttributes(id string) attributes {
	return attributes{values: map[string]string{"value": id}}
}

func groupAttributes(stored models.DirectoryGroup) attributes {
	var members []attributes
	for _, id := range stored.UserIDs {
		members = append(members, memberAttributes(id))
	}
	values := map[string]string{"id": stored.ID, "displayname": stored.DisplayName, "externalid": stored.ExternalID}
	return attributes{values, map[string][]attributes{"members": members}}
}

func listGroups(c call) (reply, error) {
	groups, err := c.session.Groups(c.Context())
	if err != nil {
		return reply{}, err
	}
	return list(c, groups, groupAttributes, c.group)
}

func getGroup(c call) (reply, error) {
	stored, err := c.session.Group(c.Context(), c.PathValue("id"))
	return reply{status: http.StatusOK, body: c.group(stored)}, err
}

func createGroup(c call) (reply, error) {
	operations, err := readResource(c)
	if err != nil {
		return reply{}, err
	}
	var given models.DirectoryGroup
	if err := changeGroup(&given, operations); err != nil {
		return reply{}, err
	}
	stored, err := c.session.CreateGroup(c.Context(), given)
	made := c.group(stored)
	return reply{status: http.StatusCreated, body: made, location: made.Meta.Location}, err
}

func replaceGroup(c call) (reply, error) { return updateGroup(c, readResource) }

func patchGroup(c call) (reply, error) { return updateGroup(c, readPatch) }

// updateGroup leaves the members as they are if a PUT does not mention them, since emptying a group could lift its policy.
func updateGroup(c call, read func(call) ([]operation, error)) (reply, error) {
	operations, err := read(c)
	if err != nil {
		return reply{}, err
	}
	change := func(stored *models.DirectoryGroup) error { return changeGroup(stored, operations) }
	stored, err := c.session.UpdateGroup(c.Context(), c.PathValue("id"), change)
	return reply{status: http.StatusOK, body: c.group(stored)}, err
}

func deleteGroup(c call) (reply, error) {
	return reply{status: http.StatusNoContent}, c.session.DeleteGroup(c.Context(), c.PathValue("id"))
}

func changeGroup(stored *models.DirectoryGroup, operations []operation) (err error) {
	searched := 0
	for _, op := range operations {
		if op.attribute == "members" && (op.remove || op.replace) {
			searched += len(stored.UserIDs)
		}
		if searched > maxSearchedMembers {
			return invalid("tooMany", "This request's removals times the group's members exceed the limit of %d. "+
				"Name several members in one operation, or send several requests.", maxSearchedMembers)
		}
		switch op.attribute {
		case "displayname":
			err = op.setText(&stored.DisplayName)
		case "externalid":
			err = op.setText(&stored.ExternalID)
		case "members":
			err = changeMembers(stored, op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func changeMembers(stored *models.DirectoryGroup, op operation) error {
	given, err := itemsOf[groupMember](op)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, member := range given {
		named[member.Value] = true
	}
	if op.remove || op.replace {
		// Okta names whom to remove in the path, and Entra in the value.
		stored.UserIDs = slices.DeleteFunc(stored.UserIDs, func(id string) bool {
			if op.which != nil {
				return memberAttributes(id).match(op.which)
			}
			return op.replace || given == nil || named[id]
		})
	}
	if !op.remove {
		for _, member := range given {
			stored.UserIDs = append(stored.UserIDs, member.Value)
		}
	}
	return nil
}
