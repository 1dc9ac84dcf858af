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
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	if err := s.withOwnHealth(ctx, actor, servers); err != nil {
		return nil, err
	}
	return servers, nil
}

// Server finds one of the team's servers.
func (s *Service) Server(ctx context.Context, actor core.Actor, slug string) (models.Server, error) {
	server, err := core.Read(ctx, s.store, actor).ServerBySlug(slug)
	if err != nil {
		return models.Server{}, fmt.Errorf("load server: %w", err)
	}
	servers := []models.Server{server}
	if err := s.withOwnHealth(ctx, actor, servers); err != nil {
		return models.Server{}, err
	}
	return servers[0], nil
}

// AddServer registers a remote server under the recommended policy. It is discovered
// now or, if it asks for OAuth, when someone has connected.
func (s *Service) AddServer(ctx context.Context, actor core.Actor, spec ServerSpec) (models.Server, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return models.Server{}, err
	}
	if err := spec.checkForRemote(); err != nil {
		return models.Server{}, err
	}
	probe, err := parseEndpoint(spec.URL, spec.Headers)
	if err != nil {
		return models.Server{}, err
	}
	name, err := core.CleanLine("name", "The server's name", spec.Name, 80)
	if err != nil {
		return models.Server{}, err
	}
	server := models.Server{
		Name:       name,
		DisplayURL: upstream.DisplayURL(probe.address),
		Transport:  models.Streamable,
		Personal:   valueOr(spec.Personal, false),
	}
	if spec.OAuth == nil && (server.Personal || spec.given()) {
		spec.OAuth = new(true)
	}
	if err := s.probeServer(ctx, actor.Team.ID, &probe, spec.OAuth, ""); err != nil {
		return models.Server{}, err
	}
	if probe.offer != nil {
		server.Name = cmp.Or(name, nameOfHost(probe.address.Hostname()))
		return s.registerForOAuth(ctx, actor, server, probe, spec.ClientSpec)
	}
	if err := checkPersonal(server); err != nil {
		return models.Server{}, err
	}
	if err := spec.applyTo(new(models.OAuthApp)); err != nil {
		return models.Server{}, err
	}
	server.Name = cmp.Or(name, statedName(probe.found.Profile), probe.address.Hostname())
	return s.register(ctx, actor, server, probe, nil)
}

// statedName returns the last part of the name that a server reports, or "" if that is unusable.
func statedName(profile models.Profile) string {
	name, _ := core.CleanLine("name", "", profile.Name[strings.LastIndexByte(profile.Name, '/')+1:], 80)
	return name
}

func (s *Service) registerForOAuth(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	probe probeResult,
	spec ClientSpec,
) (models.Server, error) {
	client := probe.offer.Onto(models.OAuthApp{})
	if err := spec.applyTo(&client); err != nil {
		return models.Server{}, err
	}
	server.Profile.Auth = risk.AuthOAuth
	return s.register(ctx, actor, server, probe, func(tx *models.TeamTx, server *models.Server) error { return tx.SetOAuthApp(server, client) })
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
	if err := actor.Require(models.ManageServers); err != nil {
		return models.Server{}, err
	}
	servers, err := s.Servers(ctx, actor)
	if err != nil {
		return models.Server{}, err
	}
	if at := slices.IndexFunc(servers, func(server models.Server) bool { return server.Transport == models.Sample }); at >= 0 {
		return servers[at], nil
	}
	endpoint := models.Endpoint{URL: sample.URL}
	found, err := s.discovery.Discover(ctx, actor.Team.ID, models.Sample, endpoint)
	if err != nil {
		return models.Server{}, fmt.Errorf("discover the sample: %w", err)
	}
	return s.register(ctx, actor, models.Server{Name: "Sample shop"}, probeResult{endpoint: endpoint, found: found}, nil)
}

// register creates every kind of server. also, if set, adds to it in the same transaction.
func (s *Service) register(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	probe probeResult,
	also func(*models.TeamTx, *models.Server) error,
) (models.Server, error) {
	server.Undiscovered = probe.found == nil
	if probe.found != nil {
		server.Transport = probe.found.Transport
		server.Profile = probe.found.Profile
	}
	err := core.Change(ctx, s.store, actor, models.ManageServers, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if err := s.insertServer(tx, &server, probe.endpoint); err != nil {
			return event, err
		}
		if also != nil {
			if err := also(tx, &server); err != nil {
				return event, err
			}
		}
		if probe.found != nil {
			_, err = probe.found.Store(tx, server, true)
		} else {
			err = resetHealth(tx, server)
		}
		if err != nil {
			return event, fmt.Errorf("store tools and health: %w", err)
		}
		const note = "Started with the recommended policy"
		if _, err := tx.PublishPolicy(server.ID, models.DefaultPolicy, policy.Recommended(), actor.Member.Email, note); err != nil {
			return event, fmt.Errorf("publish policy: %w", err)
		}
		return models.AdminEvent{Action: "server.add", Subject: server.Slug, After: describeServer(server)}, nil
	})
	if err != nil {
		return server, err
	}
	return s.Server(ctx, actor, server.Slug)
}

// insertServer stores a server under a free slug, if its name is free and the plan allows one more.
func (s *Service) insertServer(tx *models.TeamTx, server *models.Server, endpoint models.Endpoint) error {
	others, err := tx.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	if err := checkNameFree(others, *server); err != nil {
		return err
	}
	if err := s.quotas.CheckServerQuota(tx, *server); err != nil {
		return err
	}
	server.Slug = freeSlug(others, server.Name)
	return tx.CreateServer(server, endpoint)
}

func checkNameFree(others []models.Server, server models.Server) error {
	for _, other := range others {
		if other.ID != server.ID && strings.EqualFold(other.Name, server.Name) {
			return nameTaken(other)
		}
	}
	return nil
}

func nameTaken(by models.Server) error {
	message := fmt.Sprintf("The team already has a server named %q. Give this one another name.", by.Name)
	return &core.Error{Kind: core.Conflict, Field: "name", Message: message}
}

func freeSlug(others []models.Server, name string) string {
	taken := slices.Clone(reservedSlugs)
	for _, other := range others {
		taken = append(taken, other.Slug)
	}
	base := core.SlugOf(name, "server")
	slug := base
	for n := 2; slices.Contains(taken, slug); n++ {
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
	if err := actor.Require(models.EditPolicies); err != nil {
		return models.ToolChanges{}, err
	}
	server, err := s.Server(ctx, actor, slug)
	if err != nil {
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
	remove := func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
		if err := tx.VoidApprovals("", server.ID, "The server was removed."); err != nil {
			return event, fmt.Errorf("void approvals: %w", err)
		}
		if err := tx.DeleteServer(server.ID); err != nil {
			return event, fmt.Errorf("delete server: %w", err)
		}
		return models.AdminEvent{Action: "server.delete", Subject: slug, Before: describeServer(server)}, nil
	}
	return core.ChangeServer(ctx, s.store, actor, models.ManageServers, slug, remove)
}

// SetServerMode pauses a server, makes it read-only, or resumes it.
func (s *Service) SetServerMode(ctx context.Context, actor core.Actor, slug string, mode models.Mode) error {
	set := func(tx *models.TeamTx, server models.Server) (models.AdminEvent, error) {
		target := core.ModeTarget{Kind: "server", Name: server.Slug, ServerID: server.ID, Was: server.Mode}
		return core.ChangeMode(tx, target, mode, func() error { return tx.SetServerMode(server.ID, mode) })
	}
	return core.ChangeServer(ctx, s.store, actor, models.ManageServers, slug, set)
}
