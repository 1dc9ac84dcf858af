package policies

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// AssignmentChange gives a named policy to some, and takes it from others. Everyone else keeps what they have.
type AssignmentChange struct {
	Add    models.Holders `json:"add,omitzero"`
	Remove models.Holders `json:"remove,omitzero"`
	// Movable, if set, lists those whom the author knows to have another named policy. Adding any other who has one is a conflict.
	Movable *models.Holders `json:"-"`
}

// AssignPolicy makes the given agents and groups the only ones to have a named
// policy. Each loses any other that it had on the server.
func (s *Service) AssignPolicy(ctx context.Context, actor core.Actor, ref PolicyRef, wanted models.Holders) (models.Holders, error) {
	return s.assign(ctx, actor, ref, func(namedPolicy) (models.Holders, error) { return wanted, nil })
}

// ChangeAssignments is AssignPolicy for only the agents and groups that it names.
func (s *Service) ChangeAssignments(ctx context.Context, actor core.Actor, ref PolicyRef, change AssignmentChange) (models.Holders, error) {
	return s.assign(ctx, actor, ref, func(named namedPolicy) (models.Holders, error) {
		add, err := cleanHolders(change.Add, actor, named.agents)
		if err != nil {
			return add, err
		}
		if change.Movable != nil {
			if err := checkUnclaimed(named, add.Without(*change.Movable)); err != nil {
				return add, err
			}
		}
		kept := named.holders.Without(change.Remove)
		return models.Holders{Agents: slices.Concat(kept.Agents, add.Agents), Groups: slices.Concat(kept.Groups, add.Groups)}, nil
	})
}

func checkUnclaimed(named namedPolicy, added models.Holders) error {
	claimed := added.Without(added.Without(named.elsewhere))
	if len(claimed.Agents)+len(claimed.Groups) == 0 {
		return nil
	}
	message := "Nothing was saved, because another named policy has meanwhile been assigned to " + describeHolders(claimed, named.agents) +
		". Save again to replace it with this one."
	return &core.Error{Kind: core.Conflict, Message: message}
}

func (s *Service) assign(
	ctx context.Context,
	actor core.Actor,
	ref PolicyRef,
	choose func(namedPolicy) (models.Holders, error),
) (holders models.Holders, err error) {
	err = core.Change(ctx, s.store, actor, models.ManageAgents, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		named, err := loadNamedPolicy(tx, ref)
		if err != nil {
			return event, err
		}
		wanted, err := choose(named)
		if err != nil {
			return event, err
		}
		if holders, err = cleanHolders(wanted, actor, named.agents); err != nil {
			return event, err
		}
		if err := replaceAssignments(tx, named.LivePolicy, holders); err != nil {
			return event, err
		}
		before := describeHolders(named.holders, named.agents)
		after := describeHolders(holders, named.agents)
		if before == after {
			return event, nil
		}
		return models.AdminEvent{Action: "policy.assign", Subject: ref.String(), Before: before, After: after}, nil
	})
	return holders, err
}

func replaceAssignments(tx *models.TeamTx, live LivePolicy, holders models.Holders) error {
	if err := tx.ClearPolicyAssignments(live.ID); err != nil {
		return fmt.Errorf("clear assignments: %w", err)
	}
	for _, id := range holders.Agents {
		if err := tx.AssignPolicy(models.PolicyAssignment{ServerID: live.ServerID, PolicyID: live.ID, AgentID: id}); err != nil {
			return fmt.Errorf("assign policy: %w", err)
		}
	}
	for _, group := range holders.Groups {
		if err := tx.AssignPolicy(models.PolicyAssignment{ServerID: live.ServerID, PolicyID: live.ID, GroupName: group}); err != nil {
			return fmt.Errorf("assign policy: %w", err)
		}
	}
	return nil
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
