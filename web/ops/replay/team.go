package replay

import (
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
	groups     map[string][]string // by the member's email
	unattended map[string]bool
	seats      map[seatKey]*seat
}

type server struct {
	slug      string
	defaultID string
	assigned  []models.PolicyAssignment
	tools     map[string]policy.Tool // read with the server's first call
}

// seat is one agent's place on one server.
type seat struct {
	server     *server
	rules      policy.Rules
	member     policy.Member
	unattended bool
	// governed says that the target is one of the rules.
	governed bool
}

type seatKey struct{ serverID, agentID, member string }

func (s *seat) with(draft *policy.Policy, target Target) policy.Rules {
	rules := s.rules
	if target.ServerID == "" {
		rules.Baseline = draft
	} else if s.governed {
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
		groups:     map[string][]string{},
		unattended: setOf(unattended),
		seats:      map[seatKey]*seat{},
	}
	for _, stored := range servers {
		t.servers[stored.ID] = &server{slug: stored.Slug}
	}
	for _, member := range members {
		t.groups[member.Email] = member.Groups
	}
	if err := t.loadPolicies(); err != nil {
		return nil, err
	}
	if owner := t.servers[target.ServerID]; owner != nil && owner.defaultID != target.PolicyID {
		t.unassigned = !slices.ContainsFunc(owner.assigned, func(a models.PolicyAssignment) bool { return a.PolicyID == target.PolicyID })
	}
	return t, nil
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

// seatOf returns nil for a call to a server that has been removed.
func (t *team) seatOf(past *models.PastCall) *seat {
	key := seatKey{past.ServerID, past.AgentID, past.Member}
	owner := t.servers[past.ServerID]
	if found := t.seats[key]; found != nil || owner == nil {
		return found
	}
	member := policy.Member{Email: past.Member, Groups: t.groups[past.Member]}
	id := models.AssignedPolicy(owner.assigned, past.AgentID, member.Groups)
	if t.unassigned && past.ServerID == t.target.ServerID {
		id = t.target.PolicyID
	} else if id == "" {
		id = owner.defaultID
	}
	t.seats[key] = &seat{server: owner, rules: policy.Rules{Policy: t.policies[id], Baseline: t.baseline}, member: member,
		unattended: t.unattended[past.AgentID], governed: t.target.ServerID == "" || id == t.target.PolicyID}
	return t.seats[key]
}

// place returns a past call's seat, and the call as a policy would see it today.
func (t *team) place(past *models.PastCall) (*seat, policy.Call, error) {
	seat := t.seatOf(past)
	if seat == nil {
		return nil, policy.Call{}, nil
	}
	call := Question(past)
	call.Member = seat.member
	if call.Kind != policy.KindTool {
		return seat, call, nil
	}
	if seat.server.tools == nil {
		stored, err := t.store.ToolSummaries(past.ServerID)
		if err != nil {
			return nil, call, fmt.Errorf("list tools: %w", err)
		}
		seat.server.tools = make(map[string]policy.Tool, len(stored))
		for i := range stored {
			seat.server.tools[stored[i].Name] = stored[i].ForPolicy()
		}
	}
	if listed, known := seat.server.tools[past.Tool]; known {
		call.Tool = listed
	}
	return seat, call, nil
}

// Question returns a past call as its record alone describes it.
func Question(past *models.PastCall) policy.Call {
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

// Restate returns a record's call with its tool's signals and its member's groups
// as they are today, and the tool taken as reviewed.
func Restate(store *models.TeamStore, record *models.Record) (policy.Call, error) {
	call := Question(record.PastCall())
	members, err := store.Members()
	if err != nil {
		return call, fmt.Errorf("list members: %w", err)
	}
	if at := slices.IndexFunc(members, func(m models.Member) bool { return m.Email == record.Member }); at >= 0 {
		call.Member.Groups = members[at].Groups
	}
	tool, err := store.ToolByName(record.ServerID, record.Tool)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return call, fmt.Errorf("load tool: %w", err)
	}
	if err == nil && tool.Category == record.Category {
		call.Tool = tool.ForPolicy()
	}
	call.Tool.Unreviewed = false
	return call, nil
}
