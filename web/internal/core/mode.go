package core

import (
	"fmt"

	"toolgate/models"
)

// ModeTarget is the team, server or agent whose mode changes. With neither id it is the team.
type ModeTarget struct {
	Kind, Name        string
	AgentID, ServerID string
	Was               models.Mode
}

// ChangeMode checks a new mode and calls save to store it. Any mode but active voids unspent
// approvals, so that what was approved before an incident does not run after it.
func ChangeMode(tx *models.TeamTx, target ModeTarget, mode models.Mode, save func() error) (event models.AdminEvent, err error) {
	if !mode.Valid() {
		return event, Invalidf("mode", "The mode must be active, read_only or paused.")
	}
	if mode == target.Was {
		return event, nil
	}
	if mode != models.Active {
		how := map[models.Mode]string{models.Paused: "paused", models.ReadOnly: "made read-only"}[mode]
		if err := tx.VoidApprovals(target.AgentID, target.ServerID, "The "+target.Kind+" was "+how+"."); err != nil {
			return event, fmt.Errorf("void approvals: %w", err)
		}
	}
	if err := save(); err != nil {
		return event, err
	}
	return models.AdminEvent{Action: target.Kind + ".mode", Subject: target.Name, Before: string(target.Was), After: string(mode)}, nil
}
