package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"toolgate/models"
	"toolgate/proxy/internal/hubname"
	"toolgate/proxy/internal/repair"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/internal/toolsearch"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// compiledPerByte is about the memory that a byte of a policy with many conditions takes.
const compiledPerByte = 30

// Loader reads snapshots from the store.
type Loader struct {
	Store    *models.Store
	Upstream *upstream.Client
	Log      *slog.Logger
}

// Load reads a team, reusing the costly parts of previous that are still current.
func (l Loader) Load(ctx context.Context, teamID string, previous *Snapshot) (s *Snapshot, err error) {
	err = l.Store.ReadConfig(ctx, teamID, func(store *models.TeamStore) error {
		s, err = l.read(store, previous)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Compiling can take seconds, in which the transaction would keep its connection and might pass its deadline.
	for _, published := range s.policies {
		if published != previous.policies[published.id] {
			l.compile(published)
		}
		s.WatchesFlow = s.WatchesFlow || published.rules.WatchesFlow()
		s.PolicyBytes += compiledPerByte * published.size
	}
	return s, nil
}

func (l Loader) read(store *models.TeamStore, previous *Snapshot) (*Snapshot, error) {
	team, err := store.Info()
	if err != nil {
		return nil, fmt.Errorf("loading the team: %w", err)
	}
	if team.ConfigVersion < previous.ConfigVersion || team.AgentsVersion < previous.AgentsVersion {
		previous = new(Snapshot) // the database has been restored
	}
	s := &Snapshot{Team: team, BySlug: map[string]*Server{}, policies: map[string]*compiledPolicy{}}
	if err := l.loadServers(s, store, previous); err != nil {
		return nil, fmt.Errorf("loading servers: %w", err)
	}
	if err := loadAgents(s, store, previous); err != nil {
		return nil, fmt.Errorf("loading agents: %w", err)
	}
	if err := loadPolicies(s, store, previous); err != nil {
		return nil, fmt.Errorf("loading policies: %w", err)
	}
	if s.ExportsTraces, err = store.ExportsTraces(); err != nil {
		return nil, fmt.Errorf("loading channels: %w", err)
	}
	return s, nil
}

func (l Loader) loadServers(s *Snapshot, store *models.TeamStore, previous *Snapshot) error {
	if previous.ID != "" && s.ServersVersion == previous.ServersVersion {
		for _, server := range previous.Governed() {
			s.addServer(new(*server)) // a copy, since it gets this snapshot's policies
		}
		return nil
	}
	servers, err := store.Servers()
	if err != nil {
		return err
	}
	connections, err := store.Connections()
	if err != nil {
		return err
	}
	for _, stored := range servers {
		server := &Server{Server: stored}
		server.ToolSet, err = loadTools(store, stored, cmp.Or(previous.BySlug[stored.Slug], previous.Builtin))
		if err != nil {
			return err
		}
		s.addServer(server)
		if stored.Transport == models.Builtin {
			continue
		}
		server.Routes, err = route.Load(l.Store, l.Upstream, stored, connections)
		if err != nil {
			l.Log.Error("a server's endpoint cannot be read", "server", stored.ID, "error", err)
		}
	}
	return nil
}

func (s *Snapshot) addServer(server *Server) {
	s.ToolBytes += server.Bytes
	if server.Transport == models.Builtin {
		s.Builtin = server
		return
	}
	s.Servers = append(s.Servers, server)
	s.BySlug[server.Slug] = server
}

func loadTools(store *models.TeamStore, server models.Server, previous *Server) (*ToolSet, error) {
	// The search index has the server's name.
	if previous != nil && previous.ID == server.ID && previous.Name == server.Name && previous.ToolsVersion == server.ToolsVersion {
		return previous.ToolSet, nil
	}
	tools, err := store.Tools(server.ID)
	if err != nil {
		return nil, fmt.Errorf("loading the tools of %s: %w", server.Slug, err)
	}
	set := &ToolSet{ByName: map[string]*Tool{}, ByNameKey: map[string]*Tool{}, ByHubName: map[string]*Tool{}}
	for i, stored := range tools {
		tools[i] = models.Tool{} // the set has its own copy of the definition
		set.Bytes += stored.Size()
		definition := sharedDefinition(stored.Name, stored.Definition, previous)
		object := wire.AsObject(definition)
		tool := &Tool{
			Tool:        stored.ForPolicy(),
			Definition:  definition,
			Fingerprint: stored.Fingerprint,
			Unpinned:    stored.Unpinned,
			Mirrored:    wire.MirroredParams(object.Get("inputSchema")),
			HubName:     hubname.Name(server.Slug, stored.Name),
			SessionOnly: stored.SessionOnly,
			AppURI:      hubname.AppURI(object),
			Position:    len(set.Tools),
		}
		tool.HubDefinition = sync.OnceValue(func() wire.Object { return hubDefinition(server.Slug, tool) })
		tool.HubJSON = sync.OnceValue(func() wire.Pieces { return tool.HubDefinition().Pieces() })
		tool.LegacyHubJSON = sync.OnceValue(tool.legacyHubJSON)
		tool.Tokens = sync.OnceValue(func() int { return risk.Tokens([]risk.Definition{tool.parsed()}) })
		tool.Pinned = pinnedVersion(stored, tool, previous)
		set.HasSessionTools = set.HasSessionTools || tool.SessionOnly
		set.HasApps = set.HasApps || tool.AppURI != ""
		set.Tools = append(set.Tools, tool)
		set.ByName[stored.Name] = tool
		set.ByNameKey[policy.NameKey(stored.Name)] = tool
		if set.ByHubName[tool.HubName] == nil {
			set.ByHubName[tool.HubName] = tool
		}
	}
	for _, tool := range set.Tools {
		if released := hubname.ReleasedName(server.Slug, tool.Name); set.ByHubName[released] == nil {
			set.ByHubName[released] = tool
		}
	}
	set.SearchIndex = sync.OnceValue(func() *toolsearch.Index { return searchIndex(server, set.Tools) })
	return set, nil
}

// sharedDefinition does not copy one that is unchanged, since open requests may keep the previous snapshot for long.
func sharedDefinition(name, definition string, previous *Server) wire.Value {
	if previous != nil {
		for known := previous.ByName[name]; known != nil; known = known.Pinned {
			if string(known.Definition) == definition {
				return known.Definition
			}
		}
	}
	return wire.Value(definition)
}

// legacyHubJSON leaves out an outputSchema that is not an object's, which legacy clients refuse.
func (t *Tool) legacyHubJSON() wire.Pieces {
	definition := t.HubDefinition()
	if !definition.Has("outputSchema") || repair.IsObjectSchema(definition.Object("outputSchema")) {
		return t.HubJSON()
	}
	return definition.Without("outputSchema").Pieces()
}

func (t *Tool) parsed() risk.Definition {
	stored := models.Tool{Name: t.Name, Definition: string(t.Definition)}
	return stored.Parsed()
}

func searchIndex(server models.Server, tools []*Tool) *toolsearch.Index {
	definitions := make([]risk.Definition, len(tools))
	for i, tool := range tools {
		definitions[i] = tool.parsed()
	}
	return toolsearch.NewIndex(server.Slug+" "+server.Name, definitions)
}

func hubDefinition(slug string, tool *Tool) wire.Object {
	definition := repair.Item(wire.ListTools, wire.AsObject(tool.Definition)).Object
	if definition == nil || definition.Object("execution").Text("taskSupport") == "required" {
		return nil
	}
	return hubname.RewriteAppURIs(slug, hubname.Rename(slug, definition.Without("execution")))
}

func loadPolicies(s *Snapshot, store *models.TeamStore, previous *Snapshot) error {
	policies, err := store.PoliciesWithoutText()
	if err != nil {
		return err
	}
	assignments, err := store.PolicyAssignments()
	if err != nil {
		return err
	}
	defaults := map[string]*compiledPolicy{}
	for _, stored := range policies {
		compiled := previous.policies[stored.ID]
		if compiled == nil || compiled.version != stored.Version {
			stored, err = store.PolicyByID(stored.ID)
			if err != nil {
				return err
			}
			compiled = &compiledPolicy{id: stored.ID, version: stored.Version, text: stored.Text, size: stored.Size()}
		}
		s.policies[stored.ID] = compiled
		if stored.Name == models.DefaultPolicy {
			defaults[stored.ServerID] = compiled
		}
	}
	byServer := map[string][]models.PolicyAssignment{}
	for _, assignment := range assignments {
		byServer[assignment.ServerID] = append(byServer[assignment.ServerID], assignment)
	}
	s.baseline = defaults[""]
	for _, server := range s.Governed() {
		server.defaultPolicy = defaults[server.ID]
		server.assignments = byServer[server.ID]
	}
	return nil
}

func (l Loader) compile(published *compiledPolicy) {
	var err error
	published.rules, err = policy.Compile(published.text)
	if err != nil {
		l.Log.Error("a published policy cannot be read, so it denies", "policy", published.id, "error", err)
	}
}
