package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

const maxPoliciesPerServer = 50

// Policies lists the baseline, published or not, then each server's policies with its default first.
func (s *Service) Policies(ctx context.Context, actor core.Actor) ([]models.ListedPolicy, error) {
	store := core.Read(ctx, s.store, actor)
	summaries, err := store.PolicySummaries()
	if err != nil {
		return nil, fmt.Errorf("list policies: %w", err)
	}
	servers, err := store.Servers()
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	assignments, err := store.PolicyAssignments()
	if err != nil {
		return nil, fmt.Errorf("list policy assignments: %w", err)
	}
	agents, err := store.Agents()
	if err != nil {
		return nil, fmt.Errorf("list agents: %w", err)
	}
	drafted, err := store.HasPolicyDrafts(actor.Member.ID)
	if err != nil {
		return nil, fmt.Errorf("list drafts: %w", err)
	}
	listed := []models.ListedPolicy{{PolicySummary: models.PolicySummary{Name: models.DefaultPolicy}, Drafted: drafted[""]}}
	for _, summary := range summaries {
		if summary.ServerID == "" {
			listed[0].PolicySummary = summary
			continue
		}
		at := slices.IndexFunc(servers, func(server models.Server) bool { return server.ID == summary.ServerID })
		if at < 0 {
			continue
		}
		item := models.ListedPolicy{PolicySummary: summary, Server: servers[at], Drafted: drafted[summary.ID]}
		item.Holders = holdersOf(summary.ID, assignments, agents)
		for _, agent := range agents {
			if core.SeesAgent(actor, agent) && slices.Contains(item.Agents, agent.ID) {
				item.AgentNames = append(item.AgentNames, agent.Name)
			}
		}
		listed = append(listed, item)
	}
	slices.SortFunc(listed, compareListed)
	return listed, nil
}

// PoliciesWithModes is Policies, and also finds those that are in observe mode, for which it must read their texts.
func (s *Service) PoliciesWithModes(ctx context.Context, actor core.Actor) ([]models.ListedPolicy, error) {
	listed, err := s.Policies(ctx, actor)
	if err != nil {
		return nil, err
	}
	stored, err := core.Read(ctx, s.store, actor).Policies()
	if err != nil {
		return nil, fmt.Errorf("load policies: %w", err)
	}
	for _, each := range stored {
		at := slices.IndexFunc(listed, func(item models.ListedPolicy) bool { return item.ID == each.ID })
		// Compiling is slow, and a text can name the mode only with the word or with an escape.
		if at < 0 || !strings.Contains(each.Text, "observe") && !strings.Contains(each.Text, `\`) {
			continue
		}
		compiled, err := policy.Compile(each.Text)
		listed[at].Observing = err == nil && compiled.Observing()
	}
	return listed, nil
}

// compareListed orders policies by server, then by name with the default first.
func compareListed(a, b models.ListedPolicy) int {
	sortName := func(p models.ListedPolicy) string {
		if p.Name == models.DefaultPolicy {
			return ""
		}
		return p.Name
	}
	return cmp.Or(cmp.Compare(a.Server.Slug, b.Server.Slug), cmp.Compare(sortName(a), sortName(b)))
}

// namedPolicy is a policy other than a default, with those who have it.
type namedPolicy struct {
	LivePolicy
	holders models.Holders
	// elsewhere are those who have another of the server's named policies.
	elsewhere models.Holders
	// agents are all the team's.
	agents []models.Agent
}

func loadNamedPolicy(tx *models.TeamTx, ref PolicyRef) (named namedPolicy, err error) {
	if named.LivePolicy, err = livePolicy(&tx.TeamStore, ref); err != nil {
		return named, err
	}
	if named.Name == models.DefaultPolicy {
		return named, core.Invalidf("", "Only a named policy can be assigned or deleted. The default is for everyone who has no other.")
	}
	assignments, err := tx.PolicyAssignments()
	if err != nil {
		return named, fmt.Errorf("list policy assignments: %w", err)
	}
	if named.agents, err = tx.Agents(); err != nil {
		return named, fmt.Errorf("list agents: %w", err)
	}
	named.holders = holdersOf(named.ID, assignments, named.agents)
	for _, other := range assignments {
		if other.ServerID == named.ServerID && other.PolicyID != named.ID {
			named.elsewhere.Agents = append(named.elsewhere.Agents, other.AgentID)
			named.elsewhere.Groups = append(named.elsewhere.Groups, other.GroupName)
		}
	}
	return named, nil
}

// holdersOf leaves out agents that have been revoked.
func holdersOf(policyID string, assignments []models.PolicyAssignment, agents []models.Agent) (holders models.Holders) {
	for _, assignment := range assignments {
		switch {
		case assignment.PolicyID != policyID:
		case assignment.GroupName != "":
			holders.Groups = append(holders.Groups, assignment.GroupName)
		case slices.ContainsFunc(agents, func(agent models.Agent) bool { return agent.ID == assignment.AgentID }):
			holders.Agents = append(holders.Agents, assignment.AgentID)
		}
	}
	return holders
}

func describeHolders(h models.Holders, agents []models.Agent) string {
	var words []string
	for _, agent := range agents {
		if slices.Contains(h.Agents, agent.ID) {
			words = append(words, "agent "+agent.Name)
		}
	}
	for _, group := range h.Groups {
		words = append(words, "group "+group)
	}
	return cmp.Or(strings.Join(words, ", "), "nobody")
}

// CreatePolicy adds a named policy to a server. Nobody has it until it is assigned.
// Without a source it starts as a copy of the server's default.
func (s *Service) CreatePolicy(ctx context.Context, actor core.Actor, slug, name string, source []byte) (created LivePolicy, err error) {
	if err := actor.Require(models.EditPolicies); err != nil {
		return created, err
	}
	err = s.retryEdit(ctx, actor.Team.ID, func() (err error) {
		created, err = s.tryCreating(ctx, actor, slug, name, source)
		return err
	})
	return created, err
}

func (s *Service) tryCreating(ctx context.Context, actor core.Actor, slug, typedName string, source []byte) (LivePolicy, error) {
	store := core.Read(ctx, s.store, actor)
	server, err := store.ServerBySlug(slug)
	if err != nil {
		return LivePolicy{}, fmt.Errorf("load server: %w", err)
	}
	// The name is checked here too, so that its error comes before the document's.
	if _, err := freePolicyName(store, server, typedName); err != nil {
		return LivePolicy{}, err
	}
	base, err := livePolicy(store, PolicyRef{Server: slug})
	if err != nil {
		return LivePolicy{}, err
	}
	text := base.Text
	note := "Copied from the default policy"
	if len(source) > 0 {
		loaded, err := s.load(base, source, store.ToolSummaries)
		if err != nil {
			return LivePolicy{}, err
		}
		text = loaded.Text
		note = ""
	}
	created := LivePolicy{Server: base.Server}
	err = core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if err := checkUnchanged(tx, base); err != nil {
			return event, err
		}
		name, err := freePolicyName(&tx.TeamStore, base.Server, typedName)
		if err != nil {
			return event, err
		}
		if created.Policy, err = tx.PublishPolicy(base.ServerID, name, text, actor.Member.Email, note); err != nil {
			return event, fmt.Errorf("publish policy: %w", err)
		}
		return models.AdminEvent{Action: "policy.create", Subject: created.Ref().String(), After: "version 1"}, nil
	})
	return created, err
}

// freePolicyName returns the form of a name that is used in URLs, unless the server has it already.
func freePolicyName(store *models.TeamStore, server models.Server, typed string) (string, error) {
	typed, err := core.CleanName("The policy's name", typed)
	if err != nil {
		return "", err
	}
	name := core.SlugOf(typed, "policy")
	others, err := store.PolicySummaries()
	if err != nil {
		return "", fmt.Errorf("list policies: %w", err)
	}
	others = slices.DeleteFunc(others, func(other models.PolicySummary) bool { return other.ServerID != server.ID })
	switch {
	case slices.ContainsFunc(others, func(other models.PolicySummary) bool { return other.Name == name }):
		return "", &core.Error{Kind: core.Conflict, Field: "name", Message: server.Name + " already has a policy named " + name + "."}
	case len(others) >= maxPoliciesPerServer:
		return "", core.Invalidf("name", "A server can have at most %d policies.", maxPoliciesPerServer)
	}
	return name, nil
}

// DeletePolicy removes a named policy that nobody has. Its versions stay for the
// records that point at them.
func (s *Service) DeletePolicy(ctx context.Context, actor core.Actor, ref PolicyRef) error {
	return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		named, err := loadNamedPolicy(tx, ref)
		if err != nil {
			return event, err
		}
		if len(named.holders.Agents)+len(named.holders.Groups) > 0 {
			message := "This policy is still assigned to " + describeHolders(named.holders, named.agents) +
				". Unassign it first, since they would fall back to a policy that may allow more."
			return event, &core.Error{Kind: core.Conflict, Message: message}
		}
		if err := tx.DeletePolicy(named.ID); err != nil {
			return event, fmt.Errorf("delete policy: %w", err)
		}
		return models.AdminEvent{Action: "policy.delete", Subject: ref.String()}, nil
	})
}
