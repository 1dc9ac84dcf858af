package limits

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// sessionsLookBack is how many of a tool's latest calls are searched for live sessions.
const sessionsLookBack = 200

// LimitUse lists the counters that calls of a tool are charged to and that hold
// anything, fullest first. Each agent's come from the policy that it is under.
func (s *Service) LimitUse(ctx context.Context, actor core.Actor, tool models.Tool, server models.Server) ([]models.LimitUse, error) {
	store := core.Read(ctx, s.store, actor)
	limitsOf, err := s.agentLimits(store, tool)
	agents, agentsErr := store.Agents()
	recent, recordsErr := store.Records(models.RecordFilter{Server: server.Slug, Tool: tool.Name, Limit: sessionsLookBack})
	if err := cmp.Or(err, agentsErr, recordsErr); err != nil {
		return nil, err
	}
	var uses []models.LimitUse
	counted := map[string]bool{}
	now := s.store.Now()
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
	use := models.LimitUse{
		Limit:   limit,
		Used:    window.Used(now, limit.Window),
		FreesAt: window.FreesAt(now, limit.Window),
		EmptyAt: window.EmptyAt(now, limit.Window),
	}
	if limit.Per != policy.PerTeam {
		use.Agent = agent.Name
	}
	return use
}

const budgetsShown = 8

// BudgetUse lists the fullest of the budgets that are counted for the team or for an agent.
func (s *Service) BudgetUse(ctx context.Context, actor core.Actor) (uses []models.BudgetUse, err error) {
	store := core.Read(ctx, s.store, actor)
	now := s.store.Now()
	counted := map[string]bool{}
	err = s.gateway.EachBudget(ctx, actor.Team.ID, func(budget proxy.Budget) error {
		key := budget.Limit.CounterKey(budget.Server.ID, budget.Agent.ID, "")
		if counted[key+budget.Limit.Max.String()] {
			return nil
		}
		counted[key+budget.Limit.Max.String()] = true
		window, err := store.Window(key)
		if err != nil {
			return err
		}
		use := models.BudgetUse{LimitUse: limitUse(budget.Limit, budget.Agent, window, now), Server: budget.Server.Slug, Tool: budget.Tool}
		if budget.Limit.Per != policy.PerTeam {
			use.AgentID = budget.Agent.ID
		}
		if use.Used.IsPositive() || use.AgentID == "" {
			uses = append(uses, use)
		}
		return nil
	})
	slices.SortStableFunc(uses, func(a, b models.BudgetUse) int { return cmp.Compare(b.Share(), a.Share()) })
	return uses[:min(len(uses), budgetsShown)], err
}
