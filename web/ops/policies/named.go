package policies

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

const maxPoliciesPerServer = 50

// Policies lists the baseline, published or not, then each server's policies with its default first.
func (s *Service) Policies(ctx context.Context, actor core.Actor) ([]models.ListedPolicy, error) {
	store := core.Read(ctx, s.store, actor)
	summaries, err := store.PolicySummaries()
	servers, serversErr := store.Servers()
	assignments, assignmentsErr := store.PolicyAssignments()
	agents, agentsErr := store.Agents()
	drafted, draftsErr := store.HasPolicyDrafts(actor.Member.ID)
	listed := []models.ListedPolicy{{PolicySummary: models.PolicySummary{Name: models.DefaultPolicy}, Drafted: drafted[""]}}
	for _, summary := range summaries {
		at := slices.IndexFunc(servers, func(server models.Server) bool { return server.ID == summary.ServerID })
		if summary.ServerID == "" {
			listed[0].PolicySummary = summary
		} else if at >= 0 {
			item := models.ListedPolicy{
				PolicySummary: summary,
				Server:        servers[at],
				Holders:       holdersOf(summary.ID, assignments, agents),
				Drafted:       drafted[summary.ID],
			}
			for _, agent := range agents {
				if core.SeesAgent(actor, agent) && slices.Contains(item.Agents, agent.ID) {
					item.AgentNames = append(item.AgentNames, agent.Name)
				}
			}
			listed = append(listed, item)
		}
	}
	order := func(p models.ListedPolicy) string {
		if p.Name == models.DefaultPolicy {
			return ""
		}
		return p.Name
	}
	slices.SortFunc(listed, func(a, b models.ListedPolicy) int {
		return cmp.Or(cmp.Compare(a.Server.Slug, b.Server.Slug), cmp.Compare(order(a), order(b)))
	})
	return listed, cmp.Or(err, serversErr, assignmentsErr, agentsErr, draftsErr)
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

func currentHolders(tx *models.TeamTx, policyID string) (models.Holders, []models.Agent, error) {
	assignments, err := tx.PolicyAssignments()
	agents, agentsErr := tx.Agents()
	return holdersOf(policyID, assignments, agents), agents, cmp.Or(err, agentsErr)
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

// CreatePolicy returns a server a named policy, which nobody has until it is assigned.
// Without a source it starts as a copy of the server's default.
func (s *Service) CreatePolicy(ctx context.Context, actor core.Actor, slug, name string, source []byte) (created LivePolicy, err error) {
	err = core.ChangeServer(
		ctx,
		s.store,
		actor,
		models.EditPolicies,
		slug,
		func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
			if name, err = freePolicyName(tx, server, name); err != nil {
				return event, err
			}
			if created, err = livePolicy(&tx.TeamStore, PolicyRef{Server: slug}); err != nil {
				return event, err
			}
			text := created.Text
			note := "Copied from the default policy"
			if len(source) > 0 {
				loaded, err := s.load(created, source, tx.ToolSummaries)
				if err != nil {
					return event, err
				}
				text = loaded.Text
				note = ""
			}
			created.Policy, err = tx.PublishPolicy(server.ID, name, text, actor.Member.Email, note)
			return models.AdminEvent{Action: "policy.create", Subject: created.Ref().String(), After: "version 1"}, err
		},
	)
	return created, err
}

// freePolicyName returns the form of a name that stands in URLs.
func freePolicyName(tx *models.TeamTx, server models.Server, typed string) (string, error) {
	typed, err := core.CleanName("The policy's name", typed)
	if err != nil {
		return "", err
	}
	name := core.SlugOf(typed, "policy")
	others, err := tx.PolicySummaries()
	others = slices.DeleteFunc(others, func(other models.PolicySummary) bool { return other.ServerID != server.ID })
	switch {
	case slices.ContainsFunc(others, func(other models.PolicySummary) bool { return other.Name == name }):
		return "", &core.Error{Kind: core.Conflict, Field: "name", Message: server.Name + " already has a policy named " + name + "."}
	case len(others) >= maxPoliciesPerServer:
		return "", core.Invalidf("name", "A server can have at most %d policies.", maxPoliciesPerServer)
	}
	return name, err
}

func (s *Service) changeNamedPolicy(ctx context.Context, actor core.Actor, permission models.Permission, ref PolicyRef,
	apply func(*models.TeamTx, LivePolicy, models.Holders, []models.Agent) (models.AdminEvent, error)) error {
	return core.Change(ctx, s.store, actor, permission, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		live, err := livePolicy(&tx.TeamStore, ref)
		if err != nil {
			return event, err
		}
		if live.Name == models.DefaultPolicy {
			return event, core.Invalidf("", "Only a named policy can be assigned or deleted. The default is for everyone who has no other.")
		}
		holders, agents, err := currentHolders(tx, live.ID)
		if err != nil {
			return event, err
		}
		return apply(tx, live, holders, agents)
	})
}

// AssignPolicy makes the given agents and groups the only ones to have a named
// policy. Each gives up any other that it had on the server.
func (s *Service) AssignPolicy(
	ctx context.Context,
	actor core.Actor,
	ref PolicyRef,
	wanted models.Holders,
) (given models.Holders, err error) {
	err = s.changeNamedPolicy(
		ctx,
		actor,
		models.ManageAgents,
		ref,
		func(tx *models.TeamTx, live LivePolicy, before models.Holders, agents []models.Agent) (event models.AdminEvent, err error) {
			if given, err = cleanHolders(wanted, actor, agents); err != nil {
				return event, err
			}
			failures := []error{tx.ClearPolicyAssignments(live.ID)}
			for _, id := range given.Agents {
				failures = append(
					failures,
					tx.AssignPolicy(models.PolicyAssignment{ServerID: live.ServerID, PolicyID: live.ID, AgentID: id}),
				)
			}
			for _, group := range given.Groups {
				failures = append(
					failures,
					tx.AssignPolicy(models.PolicyAssignment{ServerID: live.ServerID, PolicyID: live.ID, GroupName: group}),
				)
			}
			was := describeHolders(before, agents)
			now := describeHolders(given, agents)
			if was != now {
				event = models.AdminEvent{Action: "policy.assign", Subject: ref.String(), Before: was, After: now}
			}
			return event, errors.Join(failures...)
		},
	)
	return given, err
}

func cleanHolders(h models.Holders, actor core.Actor, agents []models.Agent) (clean models.Holders, err error) {
	for _, id := range h.Agents {
		if !slices.ContainsFunc(agents, func(agent models.Agent) bool { return agent.ID == id && core.SeesAgent(actor, agent) }) {
			return clean, core.Invalidf("agents", "The team has no agent with the id %.40q.", id)
		}
	}
	clean.Agents = slices.Compact(slices.Sorted(slices.Values(h.Agents)))
	clean.Groups, err = core.CleanGroups(h.Groups)
	return clean, err
}

// DeletePolicy removes a named policy that nobody has. Its versions stay for the
// records that point at them.
func (s *Service) DeletePolicy(ctx context.Context, actor core.Actor, ref PolicyRef) error {
	return s.changeNamedPolicy(
		ctx,
		actor,
		models.EditPolicies,
		ref,
		func(tx *models.TeamTx, live LivePolicy, holders models.Holders, agents []models.Agent) (event models.AdminEvent, err error) {
			if len(holders.Agents)+len(holders.Groups) > 0 {
				return event, &core.Error{
					Kind: core.Conflict,
					Message: "This policy is still assigned to " + describeHolders(holders, agents) +
						". Unassign it first, since they would fall back to a policy that may allow more.",
				}
			}
			return models.AdminEvent{Action: "policy.delete", Subject: ref.String()}, tx.DeletePolicy(live.ID)
		},
	)
}
