package limits

import (
	"cmp"
	"context"
	"fmt"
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
	store := core.Read(ctx, s.store, actor).Flushed()
	limitsOf, err := s.agentLimits(store, tool)
	if err != nil {
		return nil, err
	}
	agents, err := store.Agents()
	if err != nil {
		return nil, fmt.Errorf("list agents: %w", err)
	}
	recent, err := store.Records(models.RecordFilter{Server: server.Slug, ServerID: server.ID, Tool: tool.Name, Limit: sessionsLookBack})
	if err != nil {
		return nil, fmt.Errorf("list records: %w", err)
	}
	counters := s.newCounterReader(store)
	var uses []models.LimitUse
	for _, agent := range agents {
		limits, err := limitsOf(agent)
		if err != nil {
			return nil, err
		}
		if !agent.MayUse(server.ID) {
			continue
		}
		agentUses, err := counters.readInUse(limits, server.ID, agent, sessionsOf(agent, recent))
		if err != nil {
			return nil, err
		}
		uses = append(uses, agentUses...)
	}
	slices.SortStableFunc(uses, func(a, b models.LimitUse) int { return cmp.Compare(b.Share(), a.Share()) })
	return uses, nil
}

// sessionsOf lists the sessions of an agent's records, after "" for calls without one.
func sessionsOf(agent models.Agent, records []models.Record) []string {
	sessions := []string{""}
	for _, record := range records {
		if record.AgentID == agent.ID {
			sessions = append(sessions, record.Session)
		}
	}
	return sessions
}

// counterReader reads each counter once, although several agents and sessions may share it.
type counterReader struct {
	store *models.TeamStore
	now   time.Time
	seen  map[string]bool
}

func (s *Service) newCounterReader(store *models.TeamStore) counterReader {
	return counterReader{store: store.Flushed(), now: s.store.Now(), seen: map[string]bool{}}
}

// read returns nil for a counter that it has read before.
func (r counterReader) read(limit policy.Limit, serverID string, agent models.Agent, session string) (*models.LimitUse, error) {
	key := limit.CounterKey(serverID, agent.ID, session)
	if r.seen[key+limit.Max.String()] {
		return nil, nil
	}
	r.seen[key+limit.Max.String()] = true
	window, err := r.store.Window(key)
	if err != nil {
		return nil, fmt.Errorf("read counter: %w", err)
	}
	use := &models.LimitUse{
		Limit:   limit,
		Key:     key,
		Since:   window.Since(r.now, limit.Window),
		Used:    window.Used(r.now, limit.Window),
		FreesAt: window.FreesAt(r.now, limit.Window),
		EmptyAt: window.EmptyAt(r.now, limit.Window),
	}
	if limit.Per != policy.PerTeam {
		use.Agent = agent.Name
	}
	if limit.Per == policy.PerMember && agent.MemberID != "" {
		member, err := r.store.Member(agent.MemberID)
		if err != nil {
			return nil, fmt.Errorf("load member: %w", err)
		}
		use.Agent = ""
		use.Member = member.Email
	}
	return use, nil
}

// readInUse returns those of an agent's counters that hold anything.
func (r counterReader) readInUse(limits []policy.Limit, serverID string, agent models.Agent, sessions []string) ([]models.LimitUse, error) {
	var uses []models.LimitUse
	for _, limit := range limits {
		for _, session := range sessions {
			use, err := r.read(limit, serverID, agent, session)
			if err != nil {
				return nil, err
			}
			if use != nil && use.Used.IsPositive() {
				uses = append(uses, *use)
			}
		}
	}
	return uses, nil
}

const budgetsShown = 8

// BudgetUse lists the fullest of the budgets that are counted for the team or for an agent.
func (s *Service) BudgetUse(ctx context.Context, actor core.Actor) ([]models.BudgetUse, error) {
	counters := s.newCounterReader(core.Read(ctx, s.store, actor))
	var uses []models.BudgetUse
	err := s.gateway.EachBudget(ctx, actor.Team.ID, func(budget proxy.Budget) error {
		counter, err := counters.read(budget.Limit, budget.Server.ID, budget.Agent, "")
		if err != nil || counter == nil {
			return err
		}
		use := models.BudgetUse{LimitUse: *counter, Server: budget.Server.Slug, Tool: budget.Tool}
		if use.Agent != "" {
			use.AgentID = budget.Agent.ID
		}
		if use.Used.IsPositive() || budget.Limit.Per == policy.PerTeam {
			uses = append(uses, use)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list budgets: %w", err)
	}
	slices.SortStableFunc(uses, func(a, b models.BudgetUse) int { return cmp.Compare(b.Share(), a.Share()) })
	return uses[:min(len(uses), budgetsShown)], nil
}
