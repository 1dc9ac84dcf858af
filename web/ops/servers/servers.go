package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/sample"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
)

// reservedSlugs are routes: the dashboard's page for adding a server, and the API's import.
var reservedSlugs = []string{"new", "import"}

// ServerSpec is where a server is. On an update, what is left out stays as it is.
type ServerSpec struct {
	Name     string            `json:"name,omitempty"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	OAuth    *bool             `json:"oauth,omitempty" jsonschema:"Whether to connect with OAuth. Left out, a server that answers 401 and offers OAuth gets it."`
	Personal *bool             `json:"personal,omitempty" jsonschema:"Each member makes their own connection. Changing this ends all connections."`
	Command  *string           `json:"command,omitempty" jsonschema:"For a connector: the server's command or private URL. It is only printed, never run or sent to the connector."`
	ClientSpec
}

// Servers lists the team's servers.
func (s *Service) Servers(ctx context.Context, actor core.Actor) ([]models.Server, error) {
	servers, err := core.Read(ctx, s.store, actor).Servers()
	return servers, cmp.Or(err, s.withOwnHealth(ctx, actor, servers))
}

// Server finds one of the team's servers.
func (s *Service) Server(ctx context.Context, actor core.Actor, slug string) (models.Server, error) {
	server, err := core.Read(ctx, s.store, actor).ServerBySlug(slug)
	seen := []models.Server{server}
	err = cmp.Or(err, s.withOwnHealth(ctx, actor, seen))
	return seen[0], err
}

// AddServer registers a remote server under the recommended policy. It is discovered
// now or, if it asks for OAuth, when someone has connected.
func (s *Service) AddServer(ctx context.Context, actor core.Actor, spec ServerSpec) (models.Server, error) {
	name, badName := core.CleanLine("name", "The server's name", spec.Name, 80)
	a, badEndpoint := parseEndpoint(spec.URL, spec.Headers)
	if err := cmp.Or(actor.Require(models.ManageServers), spec.checkForRemote(), badEndpoint, badName); err != nil {
		return models.Server{}, err
	}
	server := models.Server{
		Name:       name,
		DisplayURL: upstream.DisplayURL(a.address),
		Transport:  models.Streamable,
		Personal:   valueOr(spec.Personal, false),
	}
	if spec.OAuth == nil && (server.Personal || spec.given()) {
		spec.OAuth = new(true)
	}
	if err := s.try(ctx, actor.Team.ID, &a, spec.OAuth, ""); err != nil {
		return models.Server{}, err
	}
	if a.offer != nil {
		server.Name = cmp.Or(name, nameOfHost(a.address.Hostname()))
		return s.registerForOAuth(ctx, actor, server, a, spec.ClientSpec)
	}
	if err := checkPersonal(server); err != nil {
		return models.Server{}, err
	}
	if err := spec.applyTo(new(models.OAuthApp)); err != nil {
		return models.Server{}, err
	}
	if name == "" {
		stated, _ := core.CleanLine("name", "", a.found.Profile.Name[strings.LastIndexByte(a.found.Profile.Name, '/')+1:], 80)
		server.Name = cmp.Or(stated, a.address.Hostname())
	}
	return s.register(ctx, actor, server, a, nil)
}

func (s *Service) registerForOAuth(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	a approach,
	spec ClientSpec,
) (models.Server, error) {
	client := a.offer.Onto(models.OAuthApp{})
	if err := spec.applyTo(&client); err != nil {
		return models.Server{}, err
	}
	server.Profile.Auth = risk.AuthOAuth
	return s.register(ctx, actor, server, a, func(tx *models.TeamTx, server *models.Server) error { return tx.SetOAuthApp(server, client) })
}

func (spec ServerSpec) checkForRemote() error {
	if spec.Command != nil {
		return core.Invalidf("command", `Only a connector's server has a command. Register one with "connector": true.`)
	}
	return nil
}

// nameOfHost makes "linear" of mcp.linear.app, for a server that has not yet said who it is.
func nameOfHost(host string) string {
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if _, notAddress := netip.ParseAddr(host); err != nil || notAddress == nil {
		return host
	}
	name, _, _ := strings.Cut(domain, ".")
	return name
}

func checkPersonal(server models.Server) error {
	if server.Personal && !server.NeedsConnection() {
		return core.Invalidf("personal", "Only a server with OAuth or a connector can have a connection for each member.")
	}
	return nil
}

// AddSample registers the sample shop, or returns it if the team has it already.
func (s *Service) AddSample(ctx context.Context, actor core.Actor) (models.Server, error) {
	servers, err := s.Servers(ctx, actor)
	if err := cmp.Or(actor.Require(models.ManageServers), err); err != nil {
		return models.Server{}, err
	}
	if at := slices.IndexFunc(servers, func(server models.Server) bool { return server.Transport == models.Sample }); at >= 0 {
		return servers[at], nil
	}
	endpoint := models.Endpoint{URL: sample.URL}
	found, err := s.discovery.Discover(ctx, actor.Team.ID, models.Sample, endpoint)
	if err != nil {
		return models.Server{}, err
	}
	return s.register(ctx, actor, models.Server{Name: "Sample shop"}, approach{endpoint: endpoint, found: found}, nil)
}

// register is the one way in which a server comes to be. also, if set, adds to it in the same transaction.
func (s *Service) register(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	a approach,
	also func(*models.TeamTx, *models.Server) error,
) (models.Server, error) {
	server.Undiscovered = a.found == nil
	if a.found != nil {
		server.Transport = a.found.Transport
		server.Profile = a.found.Profile
	}
	err := core.Change(ctx, s.store, actor, models.ManageServers, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		others, err := tx.Servers()
		if err != nil {
			return event, err
		}
		if err := checkNameFree(others, server); err != nil {
			return event, err
		}
		if err := s.quotas.CheckServerQuota(tx, server); err != nil {
			return event, err
		}
		server.Slug = freeSlug(others, server.Name)
		if err = tx.CreateServer(&server, a.endpoint); err == nil && also != nil {
			err = also(tx, &server)
		}
		if err == nil && a.found != nil {
			_, err = a.found.Store(tx, server, true)
		} else if err == nil {
			err = resetHealth(tx, server)
		}
		if err != nil {
			return event, err
		}
		_, err = tx.PublishPolicy(
			server.ID,
			models.DefaultPolicy,
			policy.Recommended(),
			actor.Member.Email,
			"Started with the recommended policy",
		)
		return models.AdminEvent{Action: "server.add", Subject: server.Slug, After: describeServer(server)}, err
	})
	if err != nil {
		return server, err
	}
	return s.Server(ctx, actor, server.Slug)
}

func checkNameFree(others []models.Server, server models.Server) error {
	for _, other := range others {
		if other.ID != server.ID && strings.EqualFold(other.Name, server.Name) {
			return &core.Error{
				Kind:    core.Conflict,
				Field:   "name",
				Message: fmt.Sprintf("The team already has a server named %q. Give this one another name.", other.Name),
			}
		}
	}
	return nil
}

func freeSlug(others []models.Server, name string) string {
	base := core.SlugOf(name, "server")
	slug := base
	for n := 2; slices.Contains(reservedSlugs, slug) || slices.ContainsFunc(others, func(other models.Server) bool { return other.Slug == slug }); n++ {
		suffix := "-" + strconv.Itoa(n)
		slug = strings.TrimRight(base[:min(len(base), core.MaxSlug-len(suffix))], "-") + suffix
	}
	return slug
}

func describeServer(server models.Server) string {
	text := strings.TrimSpace(server.Name + " " + server.DisplayURL)
	if len(server.HeaderNames) > 0 {
		text += ", headers " + strings.Join(server.HeaderNames, ", ")
	}
	if server.UsesOAuth() {
		text += ", OAuth at " + server.Issuer
	}
	if server.Transport == models.Connector {
		text += ", through a connector"
	}
	if server.Personal {
		text += ", a connection for each member"
	}
	return text
}

// RefreshServer discovers a server again. A failure loses nothing.
func (s *Service) RefreshServer(ctx context.Context, actor core.Actor, slug string) (models.ToolChanges, error) {
	server, err := s.Server(ctx, actor, slug)
	if err := cmp.Or(actor.Require(models.EditPolicies), err); err != nil {
		return models.ToolChanges{}, err
	}
	changes, err := s.discovery.RefreshFor(ctx, server, actor.Member.ID)
	if failure, failed := errors.AsType[*upstream.Failure](err); failed && server.NeedsConnection() {
		return changes, &core.Error{Kind: core.Conflict, Message: failure.Error()}
	}
	return changes, explainFailure(err)
}

// DeleteServer removes a server with its tools and policies. Its records stay.
func (s *Service) DeleteServer(ctx context.Context, actor core.Actor, slug string) error {
	return core.ChangeServer(
		ctx,
		s.store,
		actor,
		models.ManageServers,
		slug,
		func(tx *models.TeamTx, server models.Server) (models.AdminEvent, error) {
			err := cmp.Or(tx.VoidApprovals("", server.ID, "The server was removed."), tx.DeleteServer(server.ID))
			return models.AdminEvent{Action: "server.delete", Subject: slug, Before: describeServer(server)}, err
		},
	)
}

// SetServerMode does the same for one server.
func (s *Service) SetServerMode(ctx context.Context, actor core.Actor, slug string, mode models.Mode) error {
	return core.ChangeServer(
		ctx,
		s.store,
		actor,
		models.ManageServers,
		slug,
		func(tx *models.TeamTx, server models.Server) (models.AdminEvent, error) {
			what := core.ModeTarget{Kind: "server", Name: server.Slug, ServerID: server.ID, Was: server.Mode}
			return core.ChangeMode(tx, what, mode, func() error { return tx.SetServerMode(server.ID, mode) })
		},
	)
}
