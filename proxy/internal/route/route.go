// Package route finds the connection through which a member reaches a server.
package route

import (
	"fmt"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/oauth"
)

var errUnreadableEndpoint = &upstream.Failure{
	Cause: upstream.Unreachable, NeverSent: true,
	What: "has stored credentials that cannot be read; enter its URL and headers again",
}

// Key names a server as one member reaches it, or as everyone does for the member "".
type Key struct{ TeamID, ServerID, MemberID string }

// KeyOf returns the route that a member's agents use, or the team's own agents for "".
func KeyOf(server *models.Server, memberID string) Key {
	return Key{server.TeamID, server.ID, server.Holder(memberID)}
}

// Table holds the routes to one server.
type Table struct {
	personal bool
	// targets are keyed by the member whose own they are. It is nil if the endpoint cannot be read.
	targets map[string]*upstream.Target
}

// Load builds a server's table. After an error the table is still usable, and explains the failure on each use.
func Load(store *models.Store, client *upstream.Client, server models.Server, connections []models.Connection) (Table, error) {
	table := Table{personal: server.Personal}
	endpoint, err := store.Endpoint(server)
	if err != nil {
		return table, err
	}
	direct, err := upstream.NewTarget(server.TeamID, server.Transport, endpoint)
	if err != nil {
		return table, fmt.Errorf("reading the endpoint of %s: %w", server.Slug, err)
	}
	table.targets = map[string]*upstream.Target{}
	if !server.NeedsConnection() {
		table.targets[""] = direct
		return table, nil
	}
	for _, connection := range connections {
		if connection.ServerID != server.ID || server.Personal != (connection.MemberID != "") {
			continue
		}
		if server.Transport == models.Connector {
			table.targets[connection.MemberID] = direct.Through(connection.ID)
		} else {
			table.targets[connection.MemberID] = direct.Authorized(connection.ID, oauth.New(store, client).Bearer(connection))
		}
	}
	return table, nil
}

// For returns the server as a member's agent reaches it, or as the team's own
// agents do for "". Nobody ever gets another member's connection.
func (t Table) For(memberID string) (*upstream.Target, error) {
	if !t.personal {
		memberID = ""
	}
	if target := t.targets[memberID]; target != nil {
		return target, nil
	}
	failure := &upstream.Failure{Cause: upstream.Disconnected, What: "is not connected yet", NeverSent: true, Reconnect: true}
	switch {
	case t.targets == nil:
		return nil, errUnreadableEndpoint
	case t.personal && memberID == "":
		failure.What = "is reached through each member's own connection, and this agent belongs to no member"
		failure.Reconnect = false
	case t.personal:
		failure.What = "is reached through each member's own connection, and this agent's member has none yet"
	}
	return nil, failure
}
