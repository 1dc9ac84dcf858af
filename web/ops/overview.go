package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
)

const budgetsShown = 8

// Activity sums up the team's records over "day", "week" or "month".
func (s *Service) Activity(ctx context.Context, actor Actor, over string) (models.Activity, error) {
	if err := actor.need(models.SeeAllCalls); err != nil {
		return models.Activity{}, err
	}
	s.ledger.Flush(ctx, actor.Team.ID)
	switch store := s.read(ctx, actor); over {
	case "", "day":
		return store.Activity(time.Hour, 24)
	case "week":
		return store.Activity(24*time.Hour, 7)
	case "month":
		return store.Activity(24*time.Hour, 30)
	}
	return models.Activity{}, Invalidf("over", "The overview covers a day, a week or a month.")
}

// BudgetUse lists the fullest of the budgets that are counted for the team or for an agent.
func (s *Service) BudgetUse(ctx context.Context, actor Actor) (uses []models.BudgetUse, err error) {
	store, now, counted := s.read(ctx, actor), s.store.Now(), map[string]bool{}
	err = s.proxy.EachBudget(ctx, actor.Team.ID, func(budget proxy.Budget) error {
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
