package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/clientconfig"
	"toolgate/proxy/site"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
	"toolgate/web/internal/core"
)

// importEntry updates the entry's Access with what it learns of the server's tools.
func (s *Service) importEntry(ctx context.Context, run importRun, entry *clientconfig.Entry, outcome *clientconfig.Outcome) error {
	actor := run.actor
	switch {
	case entry.Disabled:
		return core.Invalidf("config", "%s", cmp.Or(entry.Problem, "It is disabled."))
	case entry.Problem != "":
		return core.Invalidf("config", "%s", entry.Problem)
	case strings.HasPrefix(entry.URL, actor.BaseURL+site.PathPrefix):
		return core.Invalidf("config", "It goes through this Toolgate already.")
	}
	name, err := core.CleanName("The server's name", entry.Name)
	if err != nil {
		return err
	}
	var sameName *models.Server
	if at := slices.IndexFunc(run.existing, func(server models.Server) bool { return strings.EqualFold(server.Name, name) }); at >= 0 {
		sameName = &run.existing[at]
	}
	if sameName != nil && entry.Access.Restricted() {
		if err := s.checkRestrictedAlike(ctx, actor, *sameName, entry); err != nil {
			return err
		}
	}
	if entry.URL != "" {
		probe, err := parseEndpoint(entry.URL, entry.Headers)
		if err != nil {
			return err
		}
		if sameName != nil && sameName.Transport != models.Connector {
			return s.importExisting(*sameName, probe.endpoint, outcome)
		}
		err = s.importRemote(ctx, actor, name, probe, entry, run.personal, outcome)
		// On a hosted Toolgate, localhost and private addresses are the member's and not ours.
		if causeOf(err) != upstream.Refused {
			return err
		}
		outcome.Notes = append(outcome.Notes, "Toolgate cannot call its address, so a connector forwards to it.")
	}
	if sameName != nil && sameName.Transport == models.Connector {
		return s.importKnownConnector(ctx, run, *sameName, entry.Launch, outcome)
	}
	return s.importLocal(ctx, actor, name, *entry, run.personal, outcome)
}

func (s *Service) importKnownConnector(
	ctx context.Context,
	run importRun,
	server models.Server,
	launch clientconfig.Launch,
	outcome *clientconfig.Outcome,
) error {
	if earlier := run.earlierConnector(core.Read(ctx, s.store, run.actor), server, launch); earlier != nil {
		outcome.Notes = append(outcome.Notes, "You imported this server before, and its command is the same.")
		awaitConnector(outcome, run.actor, server, ConnectorKey{Token: earlier.ConnectorToken}, launch)
		return nil
	}
	if !server.Personal {
		return nameTaken(server)
	}
	return s.joinPersonal(ctx, run.actor, server, launch, outcome)
}

// checkRestrictedAlike accepts a restricted entry for a server of the team's only if that has the policy that the entry
// would have given it, as when a second member imports the same file. An import never changes a policy that others use.
func (s *Service) checkRestrictedAlike(ctx context.Context, actor core.Actor, server models.Server, entry *clientconfig.Entry) error {
	store := core.Read(ctx, s.store, actor)
	current, err := store.Policy(server.ID, models.DefaultPolicy)
	if err != nil {
		return fmt.Errorf("load policy: %w", err)
	}
	tools, err := store.Tools(server.ID)
	if err != nil {
		return fmt.Errorf("load tools: %w", err)
	}
	var names []string
	var definitions []wire.Value
	for _, tool := range tools {
		names = append(names, tool.Name)
		definitions = append(definitions, wire.Value(tool.Definition))
	}
	// The first import may or may not have known the tools. A policy that cannot be written matches none.
	knowing := entry.Access.Knowing(definitions)
	if informed, _ := knowing.Policy(names); len(tools) > 0 && current.Text == informed {
		entry.Access = knowing
		return nil
	}
	if blind, _ := entry.Access.Policy(nil); current.Text != blind {
		return core.Invalidf("config", "The team has a server named %q already, and this entry restricts its tools in its own way. "+
			"To move it, put those restrictions in a policy for your agent, and take the entry out.", server.Name)
	}
	return nil
}

// importExisting accepts an entry that has a registered server's name only if it has its URL too.
func (s *Service) importExisting(server models.Server, endpoint models.Endpoint, outcome *clientconfig.Outcome) error {
	stored, err := s.store.Endpoint(server)
	if err != nil || stored.URL != endpoint.URL {
		return nameTaken(server)
	}
	outcome.Fate = clientconfig.Existing
	outcome.Slug = server.Slug
	outcome.Notes = append(outcome.Notes, "The team has this server already. Its settings are unchanged.")
	return nil
}

// joinPersonal is for a file that several members keep. It never replaces a token, which may be in use.
func (s *Service) joinPersonal(
	ctx context.Context,
	actor core.Actor,
	server models.Server,
	launch clientconfig.Launch,
	outcome *clientconfig.Outcome,
) error {
	_, err := core.Read(ctx, s.store, actor).ConnectionFor(server.ID, actor.Member.ID)
	if err == nil {
		return core.Invalidf("config", "You have a connector's token for %q already, and can create a new one on its Connection page. "+
			"If this is another server, give it another name.", server.Name)
	}
	if !errors.Is(err, models.ErrNotFound) {
		return fmt.Errorf("load connection: %w", err)
	}
	key, err := s.NewConnectorToken(ctx, actor, server.Slug)
	if err != nil {
		return err
	}
	outcome.Notes = append(outcome.Notes, "The team has a server of this name, which each member runs. "+
		"This command connects yours to it, so run it only if they are the same server.")
	awaitConnector(outcome, actor, server, key, launch)
	return nil
}

func awaitConnector(outcome *clientconfig.Outcome, actor core.Actor, server models.Server, key ConnectorKey, launch clientconfig.Launch) {
	outcome.Fate = clientconfig.NeedsConnector
	outcome.Slug = server.Slug
	outcome.ConnectorToken = key.Token
	outcome.Command = clientconfig.Command(actor.BaseURL, key.Token, launch.Text)
	outcome.Variables = launch.Variables
}

func (s *Service) importRemote(
	ctx context.Context,
	actor core.Actor,
	name string,
	probe probeResult,
	entry *clientconfig.Entry,
	personal bool,
	outcome *clientconfig.Outcome,
) error {
	missing := entry.Missing
	err := s.probeServer(ctx, actor.Team.ID, &probe, nil)
	if probe.found != nil {
		entry.Access = entry.Access.Knowing(probe.found.Tools)
	}
	probe.access = entry.Access
	server := models.Server{Name: name, DisplayURL: upstream.DisplayURL(probe.address), Transport: models.Streamable}
	switch cause := causeOf(err); {
	case err == nil && probe.offer != nil:
		server.Personal = personal
		outcome.Fate = clientconfig.NeedsSignIn
		var client ClientSpec
		if entry.Scope != "" {
			client.Scope = &entry.Scope
		}
		server, err = s.registerForOAuth(ctx, actor, server, probe, client)
	case err == nil:
		outcome.Fate = clientconfig.Registered
		server, err = s.register(ctx, actor, server, probe, nil)
	case len(missing) > 0 && (cause == upstream.Unauthorized || cause == upstream.Forbidden):
		outcome.Fate = clientconfig.NeedsHeaders
		server, err = s.register(ctx, actor, server, probe, nil)
	}
	outcome.Slug = server.Slug
	if err == nil && len(missing) > 0 {
		names := strings.Join(missing, ", ")
		note := "Not stored, since the value is a placeholder or comes from env: " + names + ". Enter it in the server's settings."
		outcome.Notes = append(outcome.Notes, note)
	}
	return err
}

func (s *Service) importLocal(
	ctx context.Context,
	actor core.Actor,
	name string,
	entry clientconfig.Entry,
	personal bool,
	outcome *clientconfig.Outcome,
) error {
	// The command is not stored, since there is no telling for sure what in it is secret.
	server, key, err := s.addConnector(ctx, actor, ServerSpec{Name: name, Personal: &personal}, entry.Access)
	if err != nil {
		return err
	}
	awaitConnector(outcome, actor, server, key, entry.Launch)
	return nil
}
