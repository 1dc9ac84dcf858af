package servers

import (
	"cmp"
	"context"
	"maps"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
)

// serverChange is a server as an update would leave it.
type serverChange struct {
	server   models.Server
	endpoint models.Endpoint
	client   models.OAuthApp
	// found is set if the new address or headers were tried and gave tools.
	found *proxy.Discovered
	// dropsConnections is set when the connections were made under terms that no longer hold.
	dropsConnections bool
	// secretsDiffer is for the admin log, whose descriptions leave secrets out.
	secretsDiffer bool
}

func (s *Service) planChange(ctx context.Context, current models.Server, spec ServerSpec) (serverChange, error) {
	name, badName := core.CleanLine("name", "The server's name", spec.Name, 80)
	stored, unreadable := s.store.Endpoint(current)
	client, _ := s.store.OAuthApp(current) // one that cannot be read is replaced by a move
	c := serverChange{server: current, endpoint: stored, client: client}
	c.server.Name = cmp.Or(name, current.Name)
	c.server.Personal = valueOr(spec.Personal, current.Personal)
	moves := spec.URL != "" || spec.Headers != nil || valueOr(spec.OAuth, current.UsesOAuth()) != current.UsesOAuth()
	misfit := spec.checkForRemote()
	if current.Transport == models.Connector {
		misfit = spec.checkForConnector()
		if misfit == nil && spec.Command != nil {
			c.endpoint.Launch, misfit = parseLaunch(*spec.Command)
		}
	}
	if badName != nil || misfit != nil || (unreadable != nil && !moves) {
		return c, cmp.Or(badName, misfit, unreadable)
	}
	if moves {
		a, sameOrigin, err := s.tryMove(ctx, current, stored, spec)
		if err != nil {
			return c, err
		}
		c.endpoint = a.endpoint
		c.found = a.found
		c.server.DisplayURL = upstream.DisplayURL(a.address)
		if !sameOrigin || a.offer == nil {
			c.client = models.OAuthApp{}
		}
		if a.offer != nil {
			c.client = a.offer.Onto(c.client)
		} else {
			c.server.Transport = a.found.Transport
			c.server.Personal = valueOr(spec.Personal, false)
		}
		c.server.Issuer = c.client.Issuer
		c.dropsConnections = !sameOrigin || c.client.Issuer != client.Issuer || c.client.Resource != client.Resource
	}
	err := cmp.Or(checkPersonal(c.server), spec.applyTo(&c.client))
	c.dropsConnections = c.dropsConnections || c.server.Personal != current.Personal
	c.secretsDiffer = c.endpoint.URL != stored.URL || !maps.Equal(c.endpoint.Headers, stored.Headers) || c.client != client
	return c, err
}

// UpdateServer renames a server or changes how it is reached. A new address or new
// headers must work, or lead to OAuth.
func (s *Service) UpdateServer(ctx context.Context, actor core.Actor, slug string, spec ServerSpec) error {
	current, err := s.Server(ctx, actor, slug)
	if err := cmp.Or(actor.Require(models.ManageServers), err); err != nil {
		return err
	}
	c, err := s.planChange(ctx, current, spec)
	if err != nil {
		return err
	}
	return core.ChangeServer(
		ctx,
		s.store,
		actor,
		models.ManageServers,
		slug,
		func(tx *models.TeamTx, before models.Server) (event models.AdminEvent, err error) {
			others, err := tx.Servers()
			if err != nil {
				return event, err
			}
			if err := checkNameFree(others, c.server); err != nil {
				return event, err
			}
			if !sameSettings(s.store, before, current) {
				return event, &core.Error{
					Kind:    core.Conflict,
					Message: "The server was changed meanwhile. Look at it again, and repeat your change if it is still needed.",
				}
			}
			if err = cmp.Or(tx.MoveServer(&c.server, c.endpoint), tx.SetOAuthApp(&c.server, c.client)); err == nil && c.dropsConnections {
				err = dropConnections(tx, c.server)
			}
			if err == nil && c.found != nil {
				_, err = c.found.Store(tx, before, before.Undiscovered)
				err = cmp.Or(err, tx.VoidApprovals("", before.ID, "The server's address or credentials changed."))
			}
			event = models.AdminEvent{
				Action:  "server.update",
				Subject: slug,
				Before:  describeServer(before),
				After:   describeServer(c.server),
			}
			if c.secretsDiffer {
				event.After += ", with a new URL or credentials"
			} else if spec.Command != nil {
				event.After += ", printing the command " + c.endpoint.Launch
			}
			return event, err
		},
	)
}
