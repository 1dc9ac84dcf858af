package servers

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"toolgate/models"
	"toolgate/proxy/discovery"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/oauth"
	"toolgate/web/internal/core"
)

// serverChange is a server as an update would leave it.
type serverChange struct {
	server   models.Server
	endpoint models.Endpoint
	client   models.OAuthApp
	// found is set if the new address or headers were tried and gave tools.
	found *discovery.Result
	// dropsConnections is set when the connections were made under terms that no longer hold.
	dropsConnections bool
	// secretsDiffer is for the admin log, whose descriptions leave secrets out.
	secretsDiffer bool
	// confirmation is for the admin log too.
	confirmation string
}

func (s *Service) planChange(ctx context.Context, current models.Server, spec ServerSpec) (serverChange, error) {
	name, err := core.CleanLine("name", "The server's name", spec.Name, 80)
	if err != nil {
		return serverChange{}, err
	}
	// A move replaces an endpoint or a client that cannot be read.
	stored, unreadable := s.store.Endpoint(current)
	client, _ := s.store.OAuthApp(current)
	change := serverChange{server: current, endpoint: stored, client: client}
	change.server.Name = cmp.Or(name, current.Name)
	change.server.Personal = valueOr(spec.Personal, current.Personal)
	if err := change.applyCommand(spec); err != nil {
		return change, err
	}
	if err := change.applyFailOpen(spec); err != nil {
		return change, err
	}
	switchesOAuth := valueOr(spec.OAuth, current.UsesOAuth()) != current.UsesOAuth()
	moves := spec.URL != "" || spec.Headers != nil || switchesOAuth || spec.ConfirmedIssuer != ""
	if unreadable != nil && !moves {
		return change, fmt.Errorf("read the server's address: %w", unreadable)
	}
	if moves {
		probe, sameOrigin, err := s.probeMove(ctx, current, stored, spec)
		if err != nil {
			return change, err
		}
		change.applyMove(probe, sameOrigin, spec)
	}
	if err := checkPersonal(change.server); err != nil {
		return change, err
	}
	if err := spec.applyTo(&change.client); err != nil {
		return change, err
	}
	if change.server.Personal != current.Personal {
		change.dropsConnections = true
	}
	sameEndpoint := change.endpoint.URL == stored.URL && maps.Equal(change.endpoint.Headers, stored.Headers)
	change.secretsDiffer = !sameEndpoint || change.client != client
	return change, nil
}

// applyCommand checks that the spec suits the kind of server, and takes a connector's command from it.
func (c *serverChange) applyCommand(spec ServerSpec) (err error) {
	if c.server.Transport != models.Connector {
		return spec.checkForRemote()
	}
	if err := spec.checkForConnector(); err != nil {
		return err
	}
	if spec.Command != nil {
		c.endpoint.Launch, err = parseLaunch(*spec.Command)
	}
	return err
}

// applyMove takes over a new address or new credentials that have been tried.
func (c *serverChange) applyMove(probe probeResult, sameOrigin bool, spec ServerSpec) {
	oldClient := c.client
	c.endpoint = probe.endpoint
	c.found = probe.found
	c.server.DisplayURL = upstream.DisplayURL(probe.address)
	if !sameOrigin || probe.offer == nil {
		c.client = models.OAuthApp{}
	}
	if probe.offer != nil {
		c.client = probe.offer.Onto(c.client)
	} else {
		c.server.Transport = probe.found.Transport
		c.server.Personal = valueOr(spec.Personal, false)
	}
	c.server.Issuer = c.client.Issuer
	c.dropsConnections = !sameOrigin || c.client.Issuer != oldClient.Issuer || c.client.Resource != oldClient.Resource
	c.confirmation = probe.confirmation()
	// Tokens that were granted before must not go to a host that is only now confirmed.
	if c.confirmation != "" && oauth.Host(c.client.TokenURL) != oauth.Host(oldClient.TokenURL) {
		c.dropsConnections = true
	}
}

// save stores the change to a server that was read in the same transaction.
func (c *serverChange) save(tx *models.TeamTx, before models.Server) error {
	if err := tx.MoveServer(&c.server, c.endpoint); err != nil {
		return fmt.Errorf("update server: %w", err)
	}
	if err := tx.SetOAuthApp(&c.server, c.client); err != nil {
		return fmt.Errorf("store OAuth client: %w", err)
	}
	if c.dropsConnections {
		if err := dropConnections(tx, c.server); err != nil {
			return err
		}
	}
	if c.found == nil {
		return nil
	}
	if _, err := c.found.Store(tx, before, before.Undiscovered); err != nil {
		return fmt.Errorf("store tools: %w", err)
	}
	return tx.VoidApprovals("", before.ID, "The server's address or credentials changed.")
}

// UpdateServer renames a server or changes how it is reached. A new address or new
// headers must work, or lead to OAuth.
func (s *Service) UpdateServer(ctx context.Context, actor core.Actor, slug string, spec ServerSpec) error {
	store, err := s.PrepareUpdate(ctx, actor, slug, spec)
	if err != nil {
		return err
	}
	return store(ctx)
}

// PrepareUpdate is the part of UpdateServer that tries the server.
func (s *Service) PrepareUpdate(ctx context.Context, actor core.Actor, slug string, spec ServerSpec) (Prepared, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return nil, err
	}
	current, err := s.Server(ctx, actor, slug)
	if err != nil {
		return nil, err
	}
	change, err := s.planChange(ctx, current, spec)
	if err != nil {
		return nil, err
	}
	if change.found != nil {
		if err := change.found.Plan(s.store.Team(ctx, actor.Team.ID), current, current.Undiscovered); err != nil {
			return nil, fmt.Errorf("compare tools: %w", err)
		}
	}
	update := func(tx *models.TeamTx, before models.Server) (event models.AdminEvent, err error) {
		others, err := tx.ServerNames()
		if err != nil {
			return event, fmt.Errorf("list servers: %w", err)
		}
		if err := checkNameFree(others, change.server); err != nil {
			return event, err
		}
		if !sameSettings(s.store, before, current) {
			const message = "The server was changed meanwhile. Look at it again, and repeat your change if it is still needed."
			return event, &core.Error{Kind: core.Conflict, Message: message}
		}
		if err := change.save(tx, before); err != nil {
			return event, err
		}
		after := describeServer(change.server) + change.confirmation
		if change.secretsDiffer {
			after += ", with a new URL or credentials"
		} else if spec.Command != nil {
			after += ", printing the command " + change.endpoint.Launch
		}
		return models.AdminEvent{Action: "server.update", Subject: slug, Before: describeServer(before), After: after}, nil
	}
	return func(ctx context.Context) error {
		return core.ChangeServer(ctx, s.store, actor, models.ManageServers, slug, update)
	}, nil
}
