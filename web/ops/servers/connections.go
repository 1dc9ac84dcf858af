package servers

import (
	"cmp"
	"context"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// ConnectionList is what a member may see of a server's connections.
type ConnectionList struct {
	Server models.Server
	// Links holds the team's connection, or the member's own and, for admins, everyone's.
	Links []models.Link
	// Client is set for admins of a server with OAuth. Its Secret says only whether there is one.
	Client models.OAuthApp
}

// Connections lists a server's connections.
func (s *Service) Connections(ctx context.Context, actor core.Actor, slug string) (list ConnectionList, err error) {
	if list.Server, err = s.Server(ctx, actor, slug); err != nil {
		return list, err
	}
	connections, err := core.Read(ctx, s.store, actor).ConnectionsTo(list.Server.ID)
	members, membersErr := core.Read(ctx, s.store, actor).Members()
	if err := cmp.Or(err, membersErr); err != nil {
		return list, err
	}
	admin := actor.Can(models.ManageServers)
	for _, connection := range connections {
		link := models.Link{Connection: connection, Own: connection.MemberID == list.Server.Holder(actor.Member.ID)}
		if at := slices.IndexFunc(members, func(member models.Member) bool { return member.ID == connection.MakerID }); at >= 0 {
			link.Maker = members[at].Email
		}
		link.SealedTokens = nil
		link.Health, link.Detail = connection.State()
		if link.Own || admin {
			list.Links = append(list.Links, link)
		}
	}
	if admin {
		list.Client, err = s.store.OAuthApp(list.Server)
		if list.Client.Secret != "" {
			list.Client.Secret = "stored"
		}
	}
	return list, err
}

// withOwnHealth gives each personal server the health of the actor's own connection to it.
func (s *Service) withOwnHealth(ctx context.Context, actor core.Actor, servers []models.Server) error {
	if !slices.ContainsFunc(servers, func(server models.Server) bool { return server.Personal }) || !actor.Can(models.OwnAgents) {
		return nil
	}
	own, err := core.Read(ctx, s.store, actor).ConnectionsOf(actor.Member.ID)
	for i := range servers {
		server := &servers[i]
		if at := slices.IndexFunc(own, func(c models.Connection) bool { return c.ServerID == server.ID }); at >= 0 {
			server.Health, server.HealthDetail = own[at].State()
		} else if server.Personal {
			server.Health = models.NotConnected
			server.HealthDetail = "Each member connects to this server on their own, and you have not yet."
		}
	}
	return err
}

// toConnect returns the permission that making a connection to the server takes.
func toConnect(server models.Server) models.Permission {
	if server.Personal {
		return models.OwnAgents
	}
	return models.ManageServers
}

// resetHealth gives a server the health of having no connection.
func resetHealth(tx *models.TeamTx, server models.Server) error {
	switch {
	case server.NeedsConnection() && !server.Personal:
		return tx.SetServerHealth(server.ID, models.NotConnected, "The server is not connected yet, so calls to it fail.")
	case !server.NeedsConnection() && server.Undiscovered:
		return tx.SetServerHealth(server.ID, models.NeedsCredentials, "The server needs a header that could not be imported.")
	}
	return tx.SetServerHealth(server.ID, models.Healthy, "")
}

// dropConnections ends all of a server's connections, with what was approved through them.
func dropConnections(tx *models.TeamTx, server models.Server) error {
	return cmp.Or(
		tx.DeleteConnectionsTo(server.ID),
		resetHealth(tx, server),
		tx.VoidApprovals("", server.ID, "The server's connections were dropped."),
	)
}

func describeConnection(tx *models.TeamTx, connection models.Connection) string {
	if member, err := tx.Member(connection.MemberID); err == nil {
		return "the connection of " + member.Email
	}
	return "the team's connection"
}

// Disconnect ends a connection: a member's own, or any for an admin.
func (s *Service) Disconnect(ctx context.Context, actor core.Actor, slug, id string) error {
	server, err := s.Server(ctx, actor, slug)
	connection, missing := core.Read(ctx, s.store, actor).Connection(id)
	if err := cmp.Or(err, missing); err != nil {
		return err
	}
	if connection.ServerID != server.ID {
		return models.ErrNotFound
	}
	permission := models.ManageServers
	if connection.MemberID == actor.Member.ID {
		permission = models.OwnAgents
	}
	err = core.Change(ctx, s.store, actor, permission, func(tx *models.TeamTx) (models.AdminEvent, error) {
		return models.AdminEvent{Action: "connection.delete", Subject: slug, Before: describeConnection(tx, connection)},
			cmp.Or(tx.DeleteConnection(id), resetHealth(tx, server))
	})
	if err == nil {
		s.oauth.Revoke(ctx, connection)
	}
	return err
}
