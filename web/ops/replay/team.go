package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/secrets"
	"toolgate/proxy/wire"
)

// maxKeptName is the length at which a record cuts a name or a URI.
const maxKeptName = 2048

// team is today's configuration, as far as judging needs it.
type team struct {
	store      *models.TeamStore
	target     Target
	unassigned bool
	servers    map[string]*server
	policies   map[string]*policy.Policy
	baseline   *policy.Policy
	published  map[string]models.Instant // when each policy's version came into force, by its id; the baseline's under ""
	groups     map[string][]string       // by the member's email
	owners     map[string]string         // the email that each agent's member has today, by the agent's id
	unattended map[string]bool
	callers    map[callerKey]*caller
}

type server struct {
	slug      string
	defaultID string
	assigned  []models.PolicyAssignment
	tools     map[string]policy.Tool // read with the server's first call
}

// caller is one agent, with the rules that apply to it on one server.
type caller struct {
	server     *server
	rules      policy.Rules
	member     policy.Member
	unattended bool
	// since is when the rules came into force.
	since models.Instant
	// underTarget says that the target is one of the rules.
	underTarget bool
}

type callerKey struct{ serverID, agentID, member string }

func (c *caller) with(draft *policy.Policy, target Target) policy.Rules {
	rules := c.rules
	if target.ServerID == "" {
		rules.Baseline = draft
	} else if c.underTarget {
		rules.Policy = draft
	}
	return rules
}

func loadTeam(store *models.TeamStore, target Target) (*team, error) {
	servers, err := store.Servers()
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	members, err := store.Members()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	unattended, err := store.UnattendedAgents()
	if err != nil {
		return nil, fmt.Errorf("list unattended agents: %w", err)
	}
	t := &team{
		store:      store,
		target:     target,
		servers:    map[string]*server{},
		policies:   map[string]*policy.Policy{},
		published:  map[string]models.Instant{},
		groups:     map[string][]string{},
		unattended: setOf(unattended),
		callers:    map[callerKey]*caller{},
	}
	for _, stored := range servers {
		t.servers[stored.ID] = &server{slug: stored.Slug}
	}
	for _, member := range members {
		t.groups[member.Email] = member.Groups
	}
	if t.owners, err = ownersOfAgents(store, members); err != nil {
		return nil, err
	}
	if err := t.loadPolicies(); err != nil {
		return nil, err
	}
	if owner := t.servers[target.ServerID]; owner != nil && owner.defaultID != target.PolicyID {
		t.unassigned = !slices.ContainsFunc(owner.assigned, func(a models.PolicyAssignment) bool { return a.PolicyID == target.PolicyID })
	}
	return t, nil
}

// ownersOfAgents finds members by their agents, since a record keeps the address that its member had then.
func ownersOfAgents(store *models.TeamStore, members []models.Member) (map[string]string, error) {
	agents, err := store.AllAgents()
	if err != nil {
		return nil, fmt.Errorf("list agents: %w", err)
	}
	emails := map[string]string{}
	for _, member := range members {
		emails[member.ID] = member.Email
	}
	owners := map[string]string{}
	for _, agent := range agents {
		owners[agent.ID] = emails[agent.MemberID]
	}
	return owners, nil
}

func (t *team) loadPolicies() error {
	policies, err := t.store.Policies()
	if err != nil {
		return fmt.Errorf("list policies: %w", err)
	}
	assignments, err := t.store.PolicyAssignments()
	if err != nil {
		return fmt.Errorf("list policy assignments: %w", err)
	}
	summaries, err := t.store.PolicySummaries()
	if err != nil {
		return fmt.Errorf("list policy versions: %w", err)
	}
	for _, summary := range summaries {
		if summary.ServerID == "" {
			summary.ID = ""
		}
		t.published[summary.ID] = summary.Created
	}
	for _, stored := range policies {
		// One that cannot be read is nil, which denies, as it does in the proxy.
		t.policies[stored.ID], _ = policy.Compile(stored.Text)
		owner := t.servers[stored.ServerID]
		if stored.ServerID == "" {
			t.baseline = t.policies[stored.ID]
		} else if owner != nil && stored.Name == models.DefaultPolicy {
			owner.defaultID = stored.ID
		}
	}
	for _, assignment := range assignments {
		if owner := t.servers[assignment.ServerID]; owner != nil {
			owner.assigned = append(owner.assigned, assignment)
		}
	}
	return nil
}

// callerOf returns nil for a call to a server that has been removed.
func (t *team) callerOf(past *models.PastCall) *caller {
	key := callerKey{past.ServerID, past.AgentID, past.Member}
	owner := t.servers[past.ServerID]
	if found := t.callers[key]; found != nil || owner == nil {
		return found
	}
	email := cmp.Or(t.owners[past.AgentID], past.Member)
	member := policy.Member{Email: email, Groups: t.groups[email], ID: email}
	id := models.AssignedPolicy(owner.assigned, past.AgentID, member.Groups)
	if t.unassigned && past.ServerID == t.target.ServerID {
		id = t.target.PolicyID
	} else if id == "" {
		id = owner.defaultID
	}
	t.callers[key] = &caller{server: owner, rules: policy.Rules{Policy: t.policies[id], Baseline: t.baseline}, member: member,
		unattended: t.unattended[past.AgentID], underTarget: t.target.ServerID == "" || id == t.target.PolicyID,
		since: max(t.published[id], t.published[""])}
	return t.callers[key]
}

// resolve returns a past call's caller, and the call as a policy would see it today.
func (t *team) resolve(past *models.PastCall) (*caller, policy.Call, error) {
	from := t.callerOf(past)
	if from == nil {
		return nil, policy.Call{}, nil
	}
	call := CallOf(past)
	call.Member = from.member
	if call.Kind != policy.KindTool {
		return from, call, nil
	}
	if from.server.tools == nil {
		stored, err := t.store.ToolSummaries(past.ServerID)
		if err != nil {
			return nil, call, fmt.Errorf("list tools: %w", err)
		}
		from.server.tools = make(map[string]policy.Tool, len(stored))
		for i := range stored {
			from.server.tools[stored[i].Name] = stored[i].ForPolicy()
		}
	}
	if listed, known := from.server.tools[past.Tool]; known {
		call.Tool = listed
	}
	return from, call, nil
}

// CallOf returns a past call as its record alone describes it.
func CallOf(past *models.PastCall) policy.Call {
	call := policy.Call{Kind: policy.KindMethod, Name: past.Tool, Agent: past.Agent, Member: policy.Member{Email: past.Member},
		Now: past.Time.Time(), ArgsUnknown: past.ArgumentsCut, MaskedValue: secrets.Marker}
	switch past.Method {
	case wire.CallTool:
		call.Kind = policy.KindTool
		call.Tool = policy.ToolNamed(past.Tool, past.Category)
		call.Tool.Unreviewed = past.Rule == "/unreviewed"
	case wire.GetPrompt:
		call.Kind = policy.KindPrompt
	case wire.ReadResource, wire.Subscribe, wire.Listen:
		call.Kind = policy.KindResource
		if len(past.Tool) >= maxKeptName && strings.HasSuffix(past.Tool, "…") {
			call.Name += secrets.Marker // the rest of the URI is as unknown as masked text
		}
		return call
	default:
		return call
	}
	if !past.ArgumentsCut {
		call.Args = past.Arguments
	}
	return call
}

// RebuildCall returns a record's call with its tool's signals and its member's groups
// as they are today, and the tool taken as reviewed.
func RebuildCall(store *models.TeamStore, record *models.Record) (policy.Call, error) {
	call := CallOf(record.PastCall())
	members, err := store.Members()
	if err != nil {
		return call, fmt.Errorf("list members: %w", err)
	}
	owners, err := ownersOfAgents(store, members)
	if err != nil {
		return call, err
	}
	email := cmp.Or(owners[record.AgentID], record.Member)
	if at := slices.IndexFunc(members, func(m models.Member) bool { return m.Email == email }); at >= 0 {
		call.Member.Groups = members[at].Groups
	}
	tool, err := store.ToolByName(record.ServerID, record.Tool)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return call, fmt.Errorf("load tool: %w", err)
	}
	if err == nil && (tool.Category == record.Category || record.Evidence != "") {
		call.Tool = tool.ForPolicy()
	}
	call.Tool.Unreviewed = false
	return call, nil
}
