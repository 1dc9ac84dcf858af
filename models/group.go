package models

import (
	"fmt"
	"slices"

	"toolgate/models/internal/sqldb"
)

type serverGroup struct{ TeamID, ServerID, GroupName string }

// ServerGroups holds, by a server's id, the groups that it is kept for. A server
// with no entry is open to every member.
type ServerGroups map[string][]string

// ClosedTo lists the ids of the servers that are kept for none of these groups.
func (g ServerGroups) ClosedTo(groups []string) (serverIDs []string) {
	for id, allowed := range g {
		if !slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(allowed, group) }) {
			serverIDs = append(serverIDs, id)
		}
	}
	return serverIDs
}

// Group is a name that members share, with what it gets them.
type Group struct {
	Name    string   `json:"name"`
	Members []string `json:"members"`
	Servers []string `json:"servers" jsonschema:"Slugs of the servers that are restricted to it."`
	// Policies maps a server's slug to a policy's name.
	Policies map[string]string `json:"policies" jsonschema:"The named policy that it gets, by the server's slug."`
}

// ServerGroups reads which servers are kept for whom.
func (t *TeamStore) ServerGroups() (ServerGroups, error) {
	rows, err := sqldb.All[serverGroup](scoped[serverGroup](t).Order("group_name"))
	if err != nil {
		return nil, fmt.Errorf("reading the servers' groups: %w", err)
	}
	groups := ServerGroups{}
	for _, row := range rows {
		groups[row.ServerID] = append(groups[row.ServerID], row.GroupName)
	}
	return groups, nil
}

// SetServerGroups keeps a server for some groups, or opens it to all for none.
func (tx *TeamTx) SetServerGroups(serverID string, groups []string) error {
	if err := configWrite[serverGroup](tx).Where("server_id = ?", serverID).Delete(&serverGroup{}).Error; err != nil {
		return err
	}
	for _, group := range groups {
		if err := tx.db.Create(&serverGroup{tx.teamID, serverID, group}).Error; err != nil {
			return err
		}
	}
	return nil
}

// Hide makes some servers, with their tools and policies, not found in this view of the team.
func (t *TeamStore) Hide(serverIDs []string) *TeamStore {
	t.hidden = serverIDs
	return t
}

// hideable rows are those that Hide leaves out.
type hideable interface{ serverColumn() string }

func (*Server) serverColumn() string { return "servers.id" }
func (*Tool) serverColumn() string   { return "tools.server_id" }

func (*PolicyVersion) serverColumn() string {
	return "COALESCE((SELECT server_id FROM policies WHERE policies.id = policy_versions.policy_id), '')"
}
