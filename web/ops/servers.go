package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/proxy/sample"
	"toolgate/proxy/upstream"
)

// reservedSlug is the dashboard's page for adding a server.
const reservedSlug = "new"

// ServerSpec is where a server is. On an update, what is left out stays as it is.
type ServerSpec struct {
	Name    string            `json:"name,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Servers lists the team's servers.
func (s *Service) Servers(ctx context.Context, actor Actor) ([]models.Server, error) {
	return s.read(ctx, actor).Servers()
}

// Server finds one of the team's servers.
func (s *Service) Server(ctx context.Context, actor Actor, slug string) (models.Server, error) {
	return s.read(ctx, actor).ServerBySlug(slug)
}

func (s *Service) changeServer(ctx context.Context, actor Actor, permission models.Permission, slug string,
	apply func(*models.TeamTx, models.Server) (models.AdminEvent, error)) error {
	return s.change(ctx, actor, permission, func(tx *models.TeamTx) (models.AdminEvent, error) {
		server, err := tx.ServerBySlug(slug)
		if err != nil {
			return models.AdminEvent{}, err
		}
		return apply(tx, server)
	})
}

func parseEndpoint(rawURL string, headers map[string]string) (models.Endpoint, *url.URL, error) {
	address, err := upstream.ParseURL(rawURL)
	if err != nil {
		return models.Endpoint{}, nil, Invalidf("url", "%v", err)
	}
	clean, err := upstream.CleanHeaders(headers)
	if err != nil {
		return models.Endpoint{}, nil, Invalidf("headers", "%v", err)
	}
	return models.Endpoint{URL: address.String(), Headers: clean}, address, nil
}

// explainFailure puts a failed discovery beside the input that can mend it.
func explainFailure(err error) error {
	failure, ok := errors.AsType[*upstream.Failure](err)
	if !ok {
		return err
	}
	if failure.Cause == upstream.Unauthorized || failure.Cause == upstream.Forbidden {
		return Invalidf("headers", "%v Give it a header such as Authorization: Bearer <key>.", failure)
	}
	return Invalidf("url", "%v", failure)
}

func (s *Service) discover(ctx context.Context, teamID string, endpoint models.Endpoint) (*proxy.Discovered, error) {
	found, err := s.proxy.Discover(ctx, teamID, models.Streamable, endpoint)
	if err != nil {
		return nil, explainFailure(err)
	}
	s.proxy.ProbeAuth(ctx, found)
	s.proxy.FindNeeds(ctx, found, models.Profile{})
	return found, nil
}

// AddServer discovers a remote server and registers it under the recommended policy.
func (s *Service) AddServer(ctx context.Context, actor Actor, spec ServerSpec) (models.Server, error) {
	name, badName := cleanLine("name", "The server's name", spec.Name, 80)
	endpoint, address, badEndpoint := parseEndpoint(spec.URL, spec.Headers)
	if err := cmp.Or(actor.need(models.ManageServers), badEndpoint, badName); err != nil {
		return models.Server{}, err
	}
	found, err := s.discover(ctx, actor.Team.ID, endpoint)
	if err != nil {
		return models.Server{}, err
	}
	if name == "" {
		stated, _ := cleanLine("name", "", found.Profile.Name[strings.LastIndexByte(found.Profile.Name, '/')+1:], 80)
		name = cmp.Or(stated, address.Hostname())
	}
	return s.register(ctx, actor, models.Server{Name: name, DisplayURL: upstream.DisplayURL(address)}, endpoint, found)
}

// AddSample registers the sample shop, or gives it if the team has it already.
func (s *Service) AddSample(ctx context.Context, actor Actor) (models.Server, error) {
	servers, err := s.Servers(ctx, actor)
	if err := cmp.Or(actor.need(models.ManageServers), err); err != nil {
		return models.Server{}, err
	}
	if at := slices.IndexFunc(servers, func(server models.Server) bool { return server.Transport == models.Sample }); at >= 0 {
		return servers[at], nil
	}
	endpoint := models.Endpoint{URL: sample.URL}
	found, err := s.proxy.Discover(ctx, actor.Team.ID, models.Sample, endpoint)
	if err != nil {
		return models.Server{}, err
	}
	return s.register(ctx, actor, models.Server{Name: "Sample shop"}, endpoint, found)
}

func (s *Service) register(ctx context.Context, actor Actor, server models.Server, endpoint models.Endpoint, found *proxy.Discovered) (models.Server, error) {
	server.Transport, server.Profile = found.Transport, found.Profile
	err := s.change(ctx, actor, models.ManageServers, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		others, err := tx.Servers()
		if err := cmp.Or(err, checkNameFree(others, server)); err != nil {
			return event, err
		}
		server.Slug = freeSlug(others, server.Name)
		if err := tx.CreateServer(&server, endpoint); err != nil {
			return event, err
		}
		if _, err := found.Store(tx, server, true); err != nil {
			return event, err
		}
		_, err = tx.PublishPolicy(server.ID, models.DefaultPolicy, policy.Recommended(), actor.Member.Email, "Started with the recommended policy")
		return models.AdminEvent{Action: "server.add", Subject: server.Slug, After: describeServer(server)}, err
	})
	return server, err
}

func checkNameFree(others []models.Server, server models.Server) error {
	for _, other := range others {
		if other.ID != server.ID && strings.EqualFold(other.Name, server.Name) {
			return &Error{Kind: Conflict, Field: "name", Message: fmt.Sprintf("The team already has a server named %q. Give this one another name.", other.Name)}
		}
	}
	return nil
}

func freeSlug(others []models.Server, name string) string {
	base := slugOf(name, "server")
	slug := base
	for n := 2; slug == reservedSlug || slices.ContainsFunc(others, func(other models.Server) bool { return other.Slug == slug }); n++ {
		suffix := "-" + strconv.Itoa(n)
		slug = strings.TrimRight(base[:min(len(base), maxSlug-len(suffix))], "-") + suffix
	}
	return slug
}

func describeServer(server models.Server) string {
	text := strings.TrimSpace(server.Name + " " + server.DisplayURL)
	if len(server.HeaderNames) > 0 {
		text += ", headers " + strings.Join(server.HeaderNames, ", ")
	}
	return text
}

// UpdateServer renames a server or gives it a new address or credentials, which
// must work. Stored headers never follow a server to another origin.
func (s *Service) UpdateServer(ctx context.Context, actor Actor, slug string, spec ServerSpec) error {
	current, err := s.Server(ctx, actor, slug)
	name, badName := cleanLine("name", "The server's name", spec.Name, 80)
	if err := cmp.Or(actor.need(models.ManageServers), err, badName); err != nil {
		return err
	}
	stored, err := s.store.Endpoint(current)
	endpoint, moved := stored, current
	moved.Name = cmp.Or(name, current.Name)
	var found *proxy.Discovered
	if spec.URL != "" || spec.Headers != nil {
		found, err = s.tryEndpoint(ctx, &moved, &endpoint, spec)
	}
	if err != nil {
		return err
	}
	return s.changeServer(ctx, actor, models.ManageServers, slug, func(tx *models.TeamTx, before models.Server) (event models.AdminEvent, err error) {
		others, err := tx.Servers()
		if err := cmp.Or(err, checkNameFree(others, moved)); err != nil {
			return event, err
		}
		if err = tx.MoveServer(&moved, endpoint); err == nil && found != nil {
			_, err = found.Store(tx, before, false)
			err = cmp.Or(err, tx.VoidApprovals("", before.ID, "The server's address or credentials changed."))
		}
		event = models.AdminEvent{Action: "server.update", Subject: slug, Before: describeServer(before), After: describeServer(moved)}
		// The descriptions leave secrets out, so they may be alike though one has changed.
		if endpoint.URL != stored.URL || !maps.Equal(endpoint.Headers, stored.Headers) {
			event.After += ", with a new URL or credentials"
		}
		return event, err
	})
}

func (s *Service) tryEndpoint(ctx context.Context, server *models.Server, endpoint *models.Endpoint, spec ServerSpec) (*proxy.Discovered, error) {
	if server.Transport == models.Sample {
		return nil, Invalidf("url", "The sample server lives inside Toolgate and has no address to change.")
	}
	next, address, err := parseEndpoint(cmp.Or(spec.URL, endpoint.URL), spec.Headers)
	if err != nil {
		return nil, err
	}
	if old, err := url.Parse(endpoint.URL); spec.Headers == nil && err == nil && upstream.SameOrigin(old, address) {
		next.Headers = endpoint.Headers
	}
	found, err := s.discover(ctx, server.TeamID, next)
	if err != nil {
		return nil, err
	}
	*endpoint, server.DisplayURL, server.Transport = next, upstream.DisplayURL(address), found.Transport
	return found, nil
}

// RefreshServer discovers a server again. A failure loses nothing.
func (s *Service) RefreshServer(ctx context.Context, actor Actor, slug string) (models.ToolChanges, error) {
	server, err := s.Server(ctx, actor, slug)
	if err := cmp.Or(actor.need(models.EditPolicies), err); err != nil {
		return models.ToolChanges{}, err
	}
	changes, err := s.proxy.Refresh(ctx, actor.Team.ID, server.ID)
	return changes, explainFailure(err)
}

// DeleteServer removes a server with its tools and policies. Its records stay.
func (s *Service) DeleteServer(ctx context.Context, actor Actor, slug string) error {
	return s.changeServer(ctx, actor, models.ManageServers, slug, func(tx *models.TeamTx, server models.Server) (models.AdminEvent, error) {
		err := cmp.Or(tx.VoidApprovals("", server.ID, "The server was removed."), tx.DeleteServer(server.ID))
		return models.AdminEvent{Action: "server.delete", Subject: slug, Before: describeServer(server)}, err
	})
}
