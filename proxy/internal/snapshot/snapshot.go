// Package snapshot holds a team's configuration in memory, so that deciding a call reads no database.
package snapshot

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/internal/toolsearch"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// Snapshot is all that deciding needs to know of a team, at one version of its
// configuration. It never changes, so requests share it without locks.
type Snapshot struct {
	models.Team
	AgentsByID   map[string]*Agent
	AgentsByHash map[string]*Agent
	Servers      []*Server
	BySlug       map[string]*Server
	// Builtin stands for the clients' own tools, and may be nil. It is no MCP server, so Servers and BySlug leave it out.
	Builtin *Server
	// Approvers are the members whose role lets them approve calls.
	Approvers []models.Member
	// WatchesFlow is set if any policy has the data flow guard, which needs the calls to all servers.
	WatchesFlow bool
	// ExportsTraces is set if the team has a collector of its own for spans.
	ExportsTraces bool
	// ToolBytes is about the memory that the tools of its servers take, and PolicyBytes the same for its policies.
	ToolBytes, PolicyBytes int64

	roster    roster
	policies  map[string]*compiledPolicy
	baseline  *compiledPolicy
	digests   sync.Map // server id + policy id → digest of what is listed
	allowance atomic.Pointer[cachedAllowance]
}

// Agent is a live agent, narrowed to the servers that its member's groups may use.
type Agent struct {
	models.Agent
	Member policy.Member
	// MayReview says that its member may review tools.
	MayReview bool
}

// Server is a server with its tools, its routes and its policies.
type Server struct {
	models.Server
	*ToolSet
	Routes        route.Table
	defaultPolicy *compiledPolicy
	assignments   []models.PolicyAssignment
}

// ToolSet is a server's tools. Snapshots share it while the tools do not change.
type ToolSet struct {
	Tools     []*Tool
	ByName    map[string]*Tool
	ByNameKey map[string]*Tool
	// ByHubName also has the names that earlier releases listed.
	ByHubName map[string]*Tool
	// HasSessionTools and HasApps say whether any tool is SessionOnly, or has a page to show.
	HasSessionTools, HasApps bool
	// SearchIndex is built when an agent first searches.
	SearchIndex func() *toolsearch.Index
	// Bytes is about the memory that it takes.
	Bytes int64
}

// ListsOnHub reports whether the hub can list one of the set's tools at all.
func (s *ToolSet) ListsOnHub(tool *Tool) bool {
	return tool.HubDefinition() != nil && s.ByHubName[tool.HubName] == tool
}

// Tool is a tool as it was last stored.
type Tool struct {
	policy.Tool
	Definition  wire.Value
	Fingerprint string
	Unpinned    bool
	Mirrored    []wire.MirroredParam
	HubName     string
	SessionOnly bool
	// Pinned is the tool as it was last accepted, while its stored definition differs from that.
	Pinned *Tool
	// AppURI is the ui:// resource that shows the tool's results, if it has one.
	AppURI string
	// HubDefinition returns the definition that the hub lists, or nil if it lists none.
	HubDefinition func() wire.Object
	// HubJSON is HubDefinition as every list shares it, and LegacyHubJSON the same for clients of older revisions.
	HubJSON, LegacyHubJSON func() wire.Pieces
	// Position is its place in the set's Tools.
	Position int
	// Tokens estimates what its definition adds to a prompt.
	Tokens func() int
}

// compiledPolicy is a published policy. Its rules are nil, and so deny, if this
// version of Toolgate cannot read it.
type compiledPolicy struct {
	id      string
	version int64
	text    string
	size    int64
	rules   *policy.Policy
}

// ServerFor returns the server with this slug, or nil unless the agent may use it.
func (s *Snapshot) ServerFor(agent *Agent, slug string) *Server {
	if server := s.BySlug[slug]; server != nil && agent.MayUse(server.ID) {
		return server
	}
	return nil
}

// ServersFor lists the servers that an agent may use.
func (s *Snapshot) ServersFor(agent *Agent) []*Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server *Server) bool { return !agent.MayUse(server.ID) })
}

// BuiltinFor returns nil unless the team has that server and the agent may use it.
func (s *Snapshot) BuiltinFor(agent *Agent) *Server {
	if s.Builtin != nil && agent.MayUse(s.Builtin.ID) {
		return s.Builtin
	}
	return nil
}

// Governed lists every server that has a policy: Servers and Builtin.
func (s *Snapshot) Governed() []*Server {
	if s.Builtin == nil {
		return s.Servers
	}
	return append(slices.Clip(s.Servers), s.Builtin)
}

// RulesFor returns what governs an agent on a server: the policy assigned to the
// agent, else to the first of its member's groups by name, else the default.
func (s *Snapshot) RulesFor(agent *Agent, server *Server) (rules policy.Rules, versions ledger.PolicyVersions) {
	own := server.defaultPolicy
	if id := models.AssignedPolicy(server.assignments, agent.ID, agent.Member.Groups); id != "" {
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

// VisibleTools returns the tools of a server that an agent is shown.
func (s *Snapshot) VisibleTools(agent *Agent, server *Server) []*Tool {
	rules, _ := s.RulesFor(agent, server)
	return slices.DeleteFunc(slices.Clone(server.Tools), func(t *Tool) bool { return rules.Hides(t.Tool) })
}

// VisibleDigest changes whenever the tools change that an agent sees through one
// server's relay, or through the hub for the slug "".
func (s *Snapshot) VisibleDigest(agent *Agent, slug string) string {
	digests := []string{strconv.FormatBool(agent.ToolSearch && slug == "")}
	for _, server := range s.ServersFor(agent) {
		if slug == "" || server.Slug == slug {
			digests = append(digests, s.serverDigest(agent, server))
		}
	}
	return models.Digest(digests...)
}

func (s *Snapshot) serverDigest(agent *Agent, server *Server) string {
	_, versions := s.RulesFor(agent, server)
	key := server.ID + versions.OwnID
	if digest, known := s.digests.Load(key); known {
		return digest.(string)
	}
	parts := []string{server.ID}
	if server.HasSessionTools {
		// Which of them a session has is not in the snapshot, but each change of that raises the version.
		parts = append(parts, strconv.FormatInt(server.ToolsVersion, 10))
	}
	for _, tool := range s.VisibleTools(agent, server) {
		parts = append(parts, tool.Fingerprint)
	}
	digest := models.Digest(parts...)
	s.digests.Store(key, digest)
	return digest
}

type cachedAllowance struct {
	*billing.Allowance
	since time.Time
}

// Quota returns the call quota of the team's plan, or nil without plans. A change of
// plan makes a new snapshot, so only the clock can outdate the one that is cached.
func (s *Snapshot) Quota(plans billing.Plans, now time.Time) *ledger.Quota {
	if plans == nil {
		return nil
	}
	allowance := s.allowance.Load()
	// Times are compared by the wall clock, which may have been set back.
	if allowance == nil || now.Unix() < allowance.since.Unix() || !now.Before(allowance.Until) {
		allowance = &cachedAllowance{plans.Allowance(s.Billing, now), now}
		s.allowance.Store(allowance)
	}
	return &allowance.Quota
}
