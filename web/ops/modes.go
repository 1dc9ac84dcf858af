package ops

import (
	"context"

	"toolgate/models"
)

// switched is the thing whose switch is being moved. With neither id it is the team.
type switched struct {
	kind, name        string
	agentID, serverID string
	was               models.Mode
}

// moveSwitch voids unspent approvals with any move but to active, so that what
// was approved before an incident does not run after it.
func moveSwitch(tx *models.TeamTx, what switched, mode models.Mode, store func() error) (event models.AdminEvent, err error) {
	if !mode.Valid() {
		return event, Invalidf("mode", "The mode must be active, read_only or paused.")
	}
	if mode == what.was {
		return event, nil
	}
	if mode != models.Active {
		how := map[models.Mode]string{models.Paused: "paused", models.ReadOnly: "made read-only"}[mode]
		if err := tx.VoidApprovals(what.agentID, what.serverID, "The "+what.kind+" was "+how+"."); err != nil {
			return event, err
		}
	}
	return models.AdminEvent{Action: what.kind + ".mode", Subject: what.name, Before: string(what.was), After: string(mode)}, store()
}

// SetTeamMode pauses the whole team, makes it read-only, or resumes it.
func (s *Service) SetTeamMode(ctx context.Context, actor Actor, mode models.Mode) error {
	return s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		team, err := tx.Info()
		if err != nil {
			return event, err
		}
		return moveSwitch(tx, switched{kind: "team", name: team.Name, was: team.Mode}, mode, func() error { return tx.SetTeamMode(mode) })
	})
}

// SetServerMode does the same for one server.
func (s *Service) SetServerMode(ctx context.Context, actor Actor, slug string, mode models.Mode) error {
	return s.changeServer(ctx, actor, models.ManageServers, slug, func(tx *models.TeamTx, server models.Server) (models.AdminEvent, error) {
		what := switched{kind: "server", name: server.Slug, serverID: server.ID, was: server.Mode}
		return moveSwitch(tx, what, mode, func() error { return tx.SetServerMode(server.ID, mode) })
	})
}

// SetAgentMode does the same for one agent.
func (s *Service) SetAgentMode(ctx context.Context, actor Actor, id string, mode models.Mode) error {
	return s.changeAgent(ctx, actor, id, func(tx *models.TeamTx, agent *models.Agent) (models.AdminEvent, error) {
		what := switched{kind: "agent", name: agent.Name, agentID: agent.ID, was: agent.Mode}
		agent.Mode = mode
		return moveSwitch(tx, what, mode, func() error { return nil })
	})
}
