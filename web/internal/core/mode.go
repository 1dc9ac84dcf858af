package core

import "toolgate/models"

// ModeTarget is the thing whose switch is being moved. With neither id it is the team.
type ModeTarget struct {
	Kind, Name        string
	AgentID, ServerID string
	Was               models.Mode
}

// ChangeMode voids unspent approvals with any move but to active, so that what
// was approved before an incident does not run after it.
func ChangeMode(tx *models.TeamTx, what ModeTarget, mode models.Mode, store func() error) (event models.AdminEvent, err error) {
	if !mode.Valid() {
		return event, Invalidf("mode", "The mode must be active, read_only or paused.")
	}
	if mode == what.Was {
		return event, nil
	}
	if mode != models.Active {
		how := map[models.Mode]string{models.Paused: "paused", models.ReadOnly: "made read-only"}[mode]
		if err := tx.VoidApprovals(what.AgentID, what.ServerID, "The "+what.Kind+" was "+how+"."); err != nil {
			return event, err
		}
	}
	return models.AdminEvent{Action: what.Kind + ".mode", Subject: what.Name, Before: string(what.Was), After: string(mode)}, store()
}
