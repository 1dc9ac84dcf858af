package servers

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
)

// AddServer registers a remote server under the recommended policy. It is discovered
// now or, if it asks for OAuth, when someone has connected.
func (s *Service) AddServer(ctx context.Context, actor core.Actor, spec ServerSpec) (models.Server, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return models.Server{}, err
	}
	planned, err := s.planRemote(ctx, actor, spec)
	if err != nil {
		return models.Server{}, err
	}
	return s.register(ctx, actor, planned.server, planned.probe, planned.also)
}

// registration is a server that has been tried, as register takes it.
type registration struct {
	server models.Server
	probe  probeResult
	also   func(*models.TeamTx, *models.Server) error
}

func (s *Service) planRemote(ctx context.Context, actor core.Actor, spec ServerSpec) (registration, error) {
	if err := spec.checkForRemote(); err != nil {
		return registration{}, err
	}
	probe, err := parseEndpoint(spec.URL, spec.Headers)
	if err != nil {
		return registration{}, err
	}
	name, err := core.CleanLine("name", "The server's name", spec.Name, 80)
	if err != nil {
		return registration{}, err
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
	probe.confirmedIssuer = spec.ConfirmedIssuer
	if err := s.probeServer(ctx, actor.Team.ID, &probe, spec.OAuth); err != nil {
		return registration{}, err
	}
	if probe.offer != nil {
		server.Name = cmp.Or(name, nameOfHost(probe.address.Hostname()))
		return planForOAuth(server, probe, spec.ClientSpec)
	}
	if err := checkPersonal(server); err != nil {
		return registration{}, err
	}
	if err := spec.applyTo(new(models.OAuthApp)); err != nil {
		return registration{}, err
	}
	server.Name = cmp.Or(name, statedName(probe.found.Profile), probe.address.Hostname())
	return registration{server: server, probe: probe}, nil
}

// statedName returns the last part of the name that a server reports, or "" if that is unusable.
func statedName(profile models.Profile) string {
	name, _ := core.CleanLine("name", "", profile.Name[strings.LastIndexByte(profile.Name, '/')+1:], 80)
	return name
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

func (s *Service) registerForOAuth(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	probe probeResult,
	spec ClientSpec,
) (models.Server, error) {
	planned, err := planForOAuth(server, probe, spec)
	if err != nil {
		return models.Server{}, err
	}
	return s.register(ctx, actor, planned.server, planned.probe, planned.also)
}

func planForOAuth(server models.Server, probe probeResult, spec ClientSpec) (registration, error) {
	client := probe.offer.Onto(models.OAuthApp{})
	if err := spec.applyTo(&client); err != nil {
		return registration{}, err
	}
	server.Profile.Auth = risk.AuthOAuth
	setClient := func(tx *models.TeamTx, server *models.Server) error { return tx.SetOAuthApp(server, client) }
	return registration{server, probe, setClient}, nil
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
		if err := probe.found.Plan(s.store.Team(ctx, actor.Team.ID), server, true); err != nil {
			return server, fmt.Errorf("prepare tools: %w", err)
		}
	}
	firstPolicy, note, err := probe.firstPolicy()
	if err != nil {
		return server, err
	}
	err = core.Change(ctx, s.store, actor, models.ManageServers, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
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
		if _, err := tx.PublishPolicy(server.ID, models.DefaultPolicy, firstPolicy, actor.Member.Email, note); err != nil {
			return event, fmt.Errorf("publish policy: %w", err)
		}
		return models.AdminEvent{Action: "server.add", Subject: server.Slug, After: describeServer(server) + probe.confirmation()}, nil
	})
	if err != nil {
		return server, err
	}
	return s.Server(ctx, actor, server.Slug)
}

// firstPolicy returns the policy that a new server starts with, and the note for its history.
func (p probeResult) firstPolicy() (text, note string, err error) {
	if p.found != nil && p.found.Transport == models.Builtin {
		return policy.RecommendedBuiltin(), "Started with the recommended policy", nil
	}
	if !p.access.Restricted() {
		return policy.Recommended(), "Started with the recommended policy", nil
	}
	var tools []string
	if p.found != nil {
		tools = p.found.Names()
	}
	text, err = p.access.Policy(tools)
	if err != nil {
		return "", "", core.Invalidf("config", "Its restrictions on tools cannot be written as a policy: %v", err)
	}
	return text, "Started with the recommended policy and the imported restrictions", nil
}

// insertServer stores a server under its slug or else a free one, if its name is free and the plan allows one more.
func (s *Service) insertServer(tx *models.TeamTx, server *models.Server, endpoint models.Endpoint) error {
	others, err := tx.ServerNames()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	if err := checkNameFree(others, *server); err != nil {
		return err
	}
	if err := s.quotas.CheckServerQuota(tx, *server); err != nil {
		return err
	}
	if slices.ContainsFunc(others, func(other models.Server) bool { return other.Slug == server.Slug }) {
		return &core.Error{Kind: core.Conflict, Message: "The team already has a server with the slug " + server.Slug + "."}
	}
	server.Slug = cmp.Or(server.Slug, freeSlug(others, server.Name))
	if server.Transport == models.Builtin {
		if server.Slug, err = builtinSlug(others); err != nil {
			return err
		}
	}
	return tx.CreateServer(server, endpoint)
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

// HeldNotice says which of a server's tools look poisoned and wait for review, or returns "" if none does.
func (s *Service) HeldNotice(ctx context.Context, actor core.Actor, server models.Server) (string, error) {
	const mostNamed = 3
	filter := models.ToolFilter{ServerID: server.ID, Signal: risk.SignalPoisoning, Waiting: true, Limit: mostNamed}
	tools, total, err := core.Read(ctx, s.store, actor).SearchTools(filter)
	if err != nil {
		return "", fmt.Errorf("list poisoned tools: %w", err)
	}
	var names []string
	for _, tool := range tools {
		if tool.Review.Waiting() {
			names = append(names, fmt.Sprintf("%.60q", tool.Name))
		}
	}
	named := strings.Join(names, ", ")
	switch {
	case len(names) == 0:
		return "", nil
	case total == 1:
		return "The tool " + named + " looks poisoned, and is held until someone reviews it.", nil
	case total > len(names):
		named += fmt.Sprintf(" and %d more", total-len(names))
	}
	return "The tools " + named + " look poisoned, and are held until someone reviews them.", nil
}
