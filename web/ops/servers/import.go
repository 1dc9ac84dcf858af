package servers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy"
	"toolgate/proxy/clientconfig"
	"toolgate/proxy/site"
	"toolgate/proxy/wire"
	"toolgate/web/internal/core"
)

const importsAtOnce = 8

// ImportSpec is a client's configuration to bring under Toolgate.
type ImportSpec struct {
	Config         string              `json:"config" jsonschema:"The text of the client's file."`
	Client         clientconfig.Client `json:"client,omitempty" jsonschema:"claude-desktop, claude-code, cursor, vscode, gemini, codex, opencode or zed. Detected if omitted."`
	Shared         bool                `json:"shared,omitempty" jsonschema:"Let the whole team use your connectors and sign-ins. By default each member makes their own."`
	HeadersFromEnv bool                `json:"headers_from_env,omitempty" jsonschema:"Store, encrypted, the values in env that mcp-remote sends as headers."`
}

// importRun is what the entries of one import share.
type importRun struct {
	actor    core.Actor
	personal bool
	// existing are the team's servers from before the import, and earlier the imports that this browser still has.
	existing []models.Server
	earlier  []KeptImport
}

// ImportServers registers a configuration's servers, and returns the configuration that
// replaces it. An entry that fails stays in that, and does not stop the others.
func (s *Service) ImportServers(ctx context.Context, actor core.Actor, spec ImportSpec) (clientconfig.Report, error) {
	result, err := s.importServers(ctx, actor, spec, nil)
	return result.Report, err
}

func (s *Service) importServers(ctx context.Context, actor core.Actor, spec ImportSpec, earlier []KeptImport) (KeptImport, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return KeptImport{}, err
	}
	existing, err := s.Servers(ctx, actor)
	if err != nil {
		return KeptImport{}, err
	}
	if spec.Client != "" && !slices.Contains(clientconfig.Clients(), spec.Client) {
		return KeptImport{}, core.Invalidf("client",
			"The client must be claude-desktop, claude-code, cursor, vscode, gemini, codex, opencode or zed.")
	}
	config, err := clientconfig.ParseFor(spec.Client, spec.Config, spec.HeadersFromEnv)
	if err != nil {
		return KeptImport{}, core.Invalidf("config", "%v", err)
	}
	config.HubName = proxy.HubName
	run := importRun{actor: actor, personal: !spec.Shared, existing: existing, earlier: earlier}
	result := KeptImport{Report: clientconfig.Report{Client: config.Client, Servers: s.importEntries(ctx, run, config.Entries)}}
	s.noteHeldTools(ctx, actor, &result.Report)
	var imported []clientconfig.Entry
	for i, entry := range config.Entries {
		if outcome := result.Report.Servers[i]; outcome.Fate != clientconfig.Left {
			entry.Slug = outcome.Slug
			imported = append(imported, entry)
		}
	}
	if len(imported) == 0 {
		return result, nil
	}
	var hub wire.Object
	hubURL := actor.BaseURL + site.HubPath(actor.Team.Slug)
	isHub := func(entry clientconfig.Entry) bool {
		return !entry.Disabled && strings.TrimSuffix(entry.URL, "/") == hubURL
	}
	if at := slices.IndexFunc(config.Entries, isHub); at >= 0 {
		config.HubEntry = config.Entries[at].Name
	} else {
		result.AgentToken = s.createImportAgent(ctx, run, config, &result.Report)
		hub = config.Client.Remote(hubURL, result.AgentToken)
	}
	result.Report.Config = config.Replace(imported, hub)
	return result, nil
}

// noteHeldTools adds a note for each new server with tools that look poisoned. A failure to look must not lose the report's tokens.
func (s *Service) noteHeldTools(ctx context.Context, actor core.Actor, report *clientconfig.Report) {
	for _, outcome := range report.Servers {
		if outcome.Fate != clientconfig.Registered {
			continue
		}
		var held string
		server, err := s.Server(ctx, actor, outcome.Slug)
		if err == nil {
			held, err = s.HeldNotice(ctx, actor, server)
		}
		if err != nil {
			held = "Look on its page for tools that are held. " + s.messageFor(err)
		}
		if held != "" {
			report.Notes = append(report.Notes, outcome.Slug+": "+held)
		}
	}
}

// createImportAgent returns the token for the hub's entry. Its agent may not use a server of the
// team's that the file has switched off, or restricted in another way, since the hub would offer all of that.
func (s *Service) createImportAgent(ctx context.Context, run importRun, config *clientconfig.Config, report *clientconfig.Report) string {
	var usable, withheld []string
	for _, server := range run.existing {
		endpoint, _ := s.store.Endpoint(server) // without it the name alone decides
		isWithheld := false
		for i, entry := range config.Entries {
			isSame := strings.EqualFold(entry.Name, server.Name) || (entry.URL != "" && entry.URL == endpoint.URL)
			isLimited := entry.Disabled || entry.Access.Restricted()
			isWithheld = isWithheld || (isSame && isLimited && report.Servers[i].Slug != server.Slug)
		}
		if isWithheld {
			withheld = append(withheld, server.Slug)
		} else {
			usable = append(usable, server.Slug)
		}
	}
	for _, outcome := range report.Servers {
		if outcome.Slug != "" && !slices.Contains(usable, outcome.Slug) {
			usable = append(usable, outcome.Slug)
		}
	}
	if withheld == nil {
		usable = nil
	} else {
		report.Notes = append(report.Notes, "The new agent is limited to the team's other servers, because the file restricts "+
			strings.Join(withheld, ", ")+". Give it servers that are added later in its settings.")
	}
	name, token, err := s.agentForImport(ctx, run, report, usable)
	if err != nil {
		token = "YOUR_AGENT_TOKEN"
		report.Notes = append(report.Notes, "No agent could be created, so put an agent's token in place of "+token+". "+s.messageFor(err))
	}
	report.Agent = name
	return token
}

func (s *Service) agentForImport(ctx context.Context, run importRun, report *clientconfig.Report, usable []string) (string, string, error) {
	name, token, err := run.earlierAgent(core.Read(ctx, s.store, run.actor), *report, usable)
	if err != nil || token != "" {
		return name, token, err
	}
	agent, token, err := s.agents.CreateAgentForClient(ctx, run.actor, report.Client, usable)
	repeated := slices.ContainsFunc(report.Servers, func(each clientconfig.Outcome) bool { return each.Fate == clientconfig.Existing })
	if err == nil && repeated && agent.Name != string(report.Client) {
		report.Notes = append(report.Notes, fmt.Sprintf("The team has an agent named %s already, and its token cannot be shown again. "+
			"If it is left over from an earlier import of this file, revoke it.", report.Client))
	}
	return agent.Name, token, err
}

// importEntries imports several entries at a time, and returns their outcomes in order.
func (s *Service) importEntries(ctx context.Context, run importRun, entries []clientconfig.Entry) []clientconfig.Outcome {
	outcomes := make([]clientconfig.Outcome, len(entries))
	var imports errgroup.Group
	imports.SetLimit(importsAtOnce)
	for i, entry := range entries {
		imports.Go(func() error {
			outcome := clientconfig.Outcome{Name: entry.Name}
			err := background.Catch(func() error { return s.importEntry(ctx, run, &entry, &outcome) })
			outcome.Notes = slices.Concat(entry.Access.Describe(), entry.Notes, outcome.Notes)
			if err != nil {
				// The others' tokens are shown only once, so even an internal error must not lose them.
				outcome = clientconfig.Outcome{Name: entry.Name, Fate: clientconfig.Left, Notes: []string{s.messageFor(err)}}
			}
			outcomes[i] = outcome
			return nil
		})
	}
	_ = imports.Wait() // none returns an error
	return outcomes
}

func (s *Service) messageFor(err error) string {
	if public := core.Public(err); public != nil {
		return public.Message
	}
	s.log.Error("a part of an import failed", "error", err)
	return "Something went wrong on Toolgate's side. The cause is in the server's log."
}
