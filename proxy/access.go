package proxy

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// Access is what holds for one agent's calls of one tool, before arguments are known.
type Access struct {
	Agent    models.Agent
	Member   policy.Member
	Server   models.Server
	Tool     policy.Tool
	Policies models.PolicyVersions
	Standing policy.Standing
	// Observing says that the policy only records what Standing would do.
	Observing bool
	// Stopped names a rule of Toolgate's own that denies the call whatever Standing says.
	Stopped string
}

// EachAccess visits every tool that every live agent can reach, by agent and then by server.
func (p *Proxy) EachAccess(ctx context.Context, teamID string, visitor func(Access) error) error {
	s, err := p.current(ctx, p.team(teamID))
	if err != nil {
		return err
	}
	for _, caller := range slices.SortedFunc(maps.Values(s.agentsByID), func(a, b *agent) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) }) {
		v := &visit{snapshot: s, agent: caller}
		for _, target := range v.serversWith(func(models.Profile) bool { return !caller.Expires.Passed(p.Store.Now()) }) {
			rules, versions := s.rulesFor(caller, target)
			for _, known := range target.tools {
				stopped, _ := v.ownDenial(target, policy.Call{Kind: policy.KindTool, Name: known.Name, Tool: known.Tool})
				if err := visitor(
					Access{
						caller.Agent,
						caller.member,
						target.Server,
						known.Tool,
						versions,
						rules.Standing(known.Tool),
						rules.Policy.Observing(),
						stopped,
					},
				); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Budget is one that an agent's calls to a server are charged to.
type Budget struct {
	Agent  models.Agent
	Server models.Server
	// Tool is "" for a budget that several tools share.
	Tool  string
	Limit policy.Limit
}

// EachBudget visits the budgets of every agent on every server that it may use.
func (p *Proxy) EachBudget(ctx context.Context, teamID string, visitor func(Budget) error) error {
	s, err := p.current(ctx, p.team(teamID))
	if err != nil {
		return err
	}
	for _, target := range s.servers {
		found := map[string][]Budget{}
		for _, caller := range s.agentsByID {
			rules, versions := s.rulesFor(caller, target)
			if _, known := found[versions.OwnID]; !known {
				found[versions.OwnID] = budgetsOf(rules, target)
			}
			for _, budget := range found[versions.OwnID] {
				budget.Agent = caller.Agent
				if caller.MayUse(target.ID) {
					err = cmp.Or(err, visitor(budget))
				}
			}
		}
	}
	return err
}

func budgetsOf(rules policy.Rules, target *server) (budgets []Budget) {
	at := map[string]int{}
	for _, known := range target.tools {
		for _, limit := range rules.Standing(known.Tool).Limits {
			if limit.Sum == "" {
				continue
			}
			key := limit.CounterKey("", "", "") + limit.Max.String()
			if i, shared := at[key]; shared {
				budgets[i].Tool = ""
			} else {
				at[key] = len(budgets)
				budgets = append(budgets, Budget{Server: target.Server, Tool: known.Name, Limit: limit})
			}
		}
	}
	return budgets
}
