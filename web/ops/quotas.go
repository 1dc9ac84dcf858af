package ops

import (
	"context"
	"fmt"
	"slices"

	"toolgate/billing"
	"toolgate/models"
)

// startPlan puts a new team under its plan's history before it has a record. If that
// fails, the team is treated as one from before billing, and gets the warning.
func (s *Service) startPlan(ctx context.Context, teamID string) {
	if !s.Billed() {
		return
	}
	if err := s.store.Write(ctx, teamID, s.biller.Plans.SettleHistory); err != nil {
		s.log.Warn("a new team's plan was not started", "team", teamID, "error", err)
	}
}

// room refuses one more of something, under the team's lock so that no two can take
// the last place. promised counts those that are not there yet.
func (s *Service) room(tx *models.TeamTx, meterOf func(billing.Standing) billing.Meter, promised int, remedy string) error {
	if !s.Billed() {
		return nil
	}
	team, err := tx.Info()
	if err != nil {
		return err
	}
	standing, err := s.biller.Plans.Standing(&tx.TeamStore, team, tx.Now)
	meter := meterOf(standing)
	if err != nil || meter.Used+int64(promised) < meter.Limit {
		return err
	}
	has := fmt.Sprint(meter.Used)
	if promised > 0 {
		has += fmt.Sprintf(" and has invited %d more", promised)
	}
	return &Error{Kind: OverPlan, Message: fmt.Sprintf("The %s plan includes %d %s, and the team has %s. An owner can %s, or change the plan under Settings, Billing.",
		standing.Plan.Name, meter.Limit, meter.Topic, has, remedy)}
}

func (s *Service) roomForServer(tx *models.TeamTx, server models.Server) error {
	if server.Transport == models.Sample {
		return nil
	}
	return s.room(tx, func(standing billing.Standing) billing.Meter { return standing.Servers }, 0, "delete a server")
}

func (s *Service) roomForMember(tx *models.TeamTx, invited int) error {
	return s.room(tx, func(standing billing.Standing) billing.Meter { return standing.Members }, invited, "free a place")
}

// roomForInvitation counts the other invitations, so that no guest is turned away at the door.
func (s *Service) roomForInvitation(tx *models.TeamTx, email string) error {
	invitations, err := tx.Invitations()
	if err != nil {
		return err
	}
	return s.roomForMember(tx, len(slices.DeleteFunc(invitations, func(other models.Invitation) bool { return other.Email == email })))
}
