package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// sessionsLookBack is how many of a tool's latest calls are searched for live sessions.
const sessionsLookBack = 200

// LimitUse lists the counters that calls of a tool are charged to and that hold
// anything, fullest first. Each agent's come from the policy that it is under.
func (s *Service) LimitUse(ctx context.Context, actor Actor, tool models.Tool, server models.Server) ([]models.LimitUse, error) {
	s.ledger.Flush(ctx, actor.Team.ID)
	store := s.read(ctx, actor)
	limitsOf, err := agentLimits(store, tool)
	agents, agentsErr := store.Agents()
	recent, recordsErr := store.Records(models.RecordFilter{Server: server.Slug, Tool: tool.Name, Limit: sessionsLookBack})
	if err := cmp.Or(err, agentsErr, recordsErr); err != nil {
		return nil, err
	}
	var uses []models.LimitUse
	counted, now := map[string]bool{}, s.store.Now()
	for _, agent := range agents {
		limits, err := limitsOf(agent)
		if err != nil {
			return nil, err
		}
		sessions := []string{""}
		for _, record := range recent {
			if record.AgentID == agent.ID {
				sessions = append(sessions, record.Session)
			}
		}
		for _, limit := range limits {
			for _, session := range sessions {
				key := limit.CounterKey(server.ID, agent.ID, session)
				if counted[key+limit.Max.String()] || !agent.MayUse(server.ID) {
					continue
				}
				counted[key+limit.Max.String()] = true
				window, err := store.Window(key)
				if err != nil {
					return nil, err
				}
				if use := limitUse(limit, agent, window, now); use.Used.IsPositive() {
					uses = append(uses, use)
				}
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b models.LimitUse) int { return cmp.Compare(b.Share(), a.Share()) })
	return uses, nil
}

func limitUse(limit policy.Limit, agent models.Agent, window *policy.Window, now time.Time) models.LimitUse {
	use := models.LimitUse{Limit: limit, Used: window.Used(now, limit.Window), FreesAt: window.FreesAt(now, limit.Window), EmptyAt: window.EmptyAt(now, limit.Window)}
	if limit.Per != policy.PerTeam {
		use.Agent = agent.Name
	}
	return use
}

// agentLimits gives a function that lists a tool's limits for an agent, and
// compiles each policy at most once.
func agentLimits(store *models.TeamStore, tool models.Tool) (func(models.Agent) ([]policy.Limit, error), error) {
	members, err := store.Members()
	assignments, assignmentsErr := store.PolicyAssignments()
	fallback, policyErr := store.Policy(tool.ServerID, models.DefaultPolicy)
	assignments = slices.DeleteFunc(assignments, func(a models.PolicyAssignment) bool { return a.ServerID != tool.ServerID })
	groups, known := map[string][]string{}, map[string][]policy.Limit{}
	for _, member := range members {
		groups[member.ID] = member.Groups
	}
	return func(agent models.Agent) ([]policy.Limit, error) {
		id := cmp.Or(models.AssignedPolicy(assignments, agent.ID, groups[agent.MemberID]), fallback.ID)
		if limits, ok := known[id]; ok {
			return limits, nil
		}
		own, err := store.PolicyByID(id)
		if err != nil {
			return nil, err
		}
		rules, _, err := rulesOf(store, own)
		known[id] = rules.Standing(tool.ForPolicy()).Limits
		return known[id], err
	}, cmp.Or(err, assignmentsErr, policyErr)
}
