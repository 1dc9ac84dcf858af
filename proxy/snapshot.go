package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// snapshot is all that deciding needs to know of a team, at one version of its
// configuration. It never changes, so requests share it without locks.
type snapshot struct {
	models.Team
	agentsByID   map[string]*agent
	agentsByHash map[string]*agent
	servers      []*server
	bySlug       map[string]*server
	policies     map[string]*compiled
	baseline     *compiled
	// watchesFlow is set if any policy has the data flow guard, which needs the calls to all servers.
	watchesFlow bool
	visibility  sync.Map // server id + policy id → digest of what is listed
	allowance   atomic.Pointer[billing.Allowance]
}

type server struct {
	models.Server
	*toolset
	// targets are the ways in, by the member whose own they are. See reachedBy.
	targets  map[string]*upstream.Target
	fallback *compiled
	assigned []models.PolicyAssignment
}

type toolset struct {
	tools     []*tool
	byName    map[string]*tool
	byNameKey map[string]*tool
	byHubName map[string]*tool
}

type tool struct {
	policy.Tool
	definition  wire.Value
	fingerprint string
	unpinned    bool
	mirrored    []wire.MirroredParam
	hubName     string
}

// compiled is a published policy. Its rules are nil, and so deny, if this
// version of Toolgate cannot read it.
type compiled struct {
	id      string
	version int64
	rules   *policy.Policy
}

// loadSnapshot reads a team, reusing the costly parts of previous that still hold.
func (p *Proxy) loadSnapshot(ctx context.Context, teamID string, previous *snapshot) (*snapshot, error) {
	store := p.Store.Team(ctx, teamID)
	for range maxReloads {
		team, err := store.Info()
		if err != nil {
			return nil, err
		}
		s := &snapshot{Team: team, agentsByID: map[string]*agent{}, agentsByHash: map[string]*agent{},
			bySlug: map[string]*server{}, policies: map[string]*compiled{}}
		if err := errors.Join(s.loadAgents(store), p.loadServers(s, store, previous), p.loadPolicies(s, store, previous)); err != nil {
			return nil, err
		}
		// A change in between could have left a mix of two versions.
		if version, err := store.ConfigVersion(); err != nil || version == team.ConfigVersion {
			return s, err
		}
	}
	return nil, errors.New("the team's configuration keeps changing")
}

func (p *Proxy) loadServers(s *snapshot, store *models.TeamStore, previous *snapshot) error {
	servers, err := store.Servers()
	connections, connectionsErr := store.Connections()
	if err := errors.Join(err, connectionsErr); err != nil {
		return err
	}
	for _, stored := range servers {
		loaded := &server{Server: stored}
		if old := previous.bySlug[stored.Slug]; old != nil && old.ID == stored.ID && old.ToolsVersion == stored.ToolsVersion {
			loaded.toolset = old.toolset
		} else if loaded.toolset, err = loadTools(store, stored); err != nil {
			return err
		}
		if loaded.targets, err = p.targetsOf(stored, connections); err != nil {
			p.Log.Error("a server's endpoint cannot be read", "server", stored.ID, "error", err)
		}
		s.servers = append(s.servers, loaded)
		s.bySlug[stored.Slug] = loaded
	}
	return nil
}

func loadTools(store *models.TeamStore, owner models.Server) (*toolset, error) {
	tools, err := store.Tools(owner.ID)
	set := &toolset{byName: map[string]*tool{}, byNameKey: map[string]*tool{}, byHubName: map[string]*tool{}}
	for _, stored := range tools {
		loaded := &tool{Tool: stored.ForPolicy(), definition: wire.Value(stored.Definition), fingerprint: stored.Fingerprint,
			unpinned: stored.Unpinned, hubName: HubName(owner.Slug, stored.Name)}
		loaded.mirrored = wire.MirroredParams(wire.AsObject(loaded.definition).Get("inputSchema"))
		set.tools = append(set.tools, loaded)
		set.byName[stored.Name] = loaded
		set.byNameKey[policy.NameKey(stored.Name)] = loaded
		if set.byHubName[loaded.hubName] == nil {
			set.byHubName[loaded.hubName] = loaded
		}
	}
	return set, err
}

func (p *Proxy) loadPolicies(s *snapshot, store *models.TeamStore, previous *snapshot) error {
	policies, err := store.Policies()
	if err != nil {
		return err
	}
	defaults := map[string]*compiled{}
	for _, stored := range policies {
		loaded := previous.policies[stored.ID]
		if loaded == nil || loaded.version != stored.Version {
			loaded = &compiled{id: stored.ID, version: stored.Version}
			if loaded.rules, err = policy.Compile(stored.Text); err != nil {
				p.Log.Error("a published policy cannot be read, so it denies", "policy", stored.ID, "error", err)
			}
		}
		s.watchesFlow = s.watchesFlow || loaded.rules.WatchesFlow()
		s.policies[stored.ID] = loaded
		if stored.Name == models.DefaultPolicy {
			defaults[stored.ServerID] = loaded
		}
	}
	assignments, err := store.PolicyAssignments()
	s.baseline = defaults[""]
	for _, loaded := range s.servers {
		loaded.fallback = defaults[loaded.ID]
		loaded.assigned = slices.DeleteFunc(
			slices.Clone(assignments),
			func(a models.PolicyAssignment) bool { return a.ServerID != loaded.ID },
		)
	}
	return err
}

// rulesFor returns what governs an agent on a server: the policy given to the
// agent, else to the first of its member's groups by name, else the default.
func (s *snapshot) rulesFor(caller *agent, target *server) (rules policy.Rules, versions models.PolicyVersions) {
	own := target.fallback
	if id := models.AssignedPolicy(target.assigned, caller.ID, caller.member.Groups); id != "" {
		own = s.policies[id]
	}
	if own != nil {
		rules.Policy = own.rules
		versions.OwnID = own.id
		versions.OwnVersion = own.version
	}
	if s.baseline != nil {
		rules.Baseline = s.baseline.rules
		versions.BaselineID = s.baseline.id
		versions.BaselineVersion = s.baseline.version
		if rules.Baseline == nil {
			rules.Policy = nil // an unreadable baseline must not pass for none
		}
	}
	return rules, versions
}

// listed returns the tools of a server that an agent is shown.
func (s *snapshot) listed(caller *agent, target *server) []*tool {
	rules, _ := s.rulesFor(caller, target)
	return slices.DeleteFunc(slices.Clone(target.tools), func(t *tool) bool { return rules.Hides(t.Tool) })
}

// visibleDigest changes whenever the tools do that an agent sees through one
// server's relay, or through the hub for the slug "".
func (s *snapshot) visibleDigest(caller *agent, slug string) string {
	var digests []string
	for _, target := range s.servers {
		if (slug != "" && target.Slug != slug) || !caller.MayUse(target.ID) {
			continue
		}
		_, versions := s.rulesFor(caller, target)
		digest, known := s.visibility.Load(target.ID + versions.OwnID)
		if !known {
			parts := []string{target.ID}
			for _, shown := range s.listed(caller, target) {
				parts = append(parts, shown.fingerprint)
			}
			digest, _ = s.visibility.LoadOrStore(target.ID+versions.OwnID, models.Digest(parts...))
		}
		digests = append(digests, digest.(string))
	}
	return models.Digest(digests...)
}
