package models

import (
	"context"
	"fmt"

	"toolgate/models/internal/sqldb"
)

// ChangeEmail gives the account another address, which returns ErrTaken if an account has it. In each of the
// user's teams it moves what is kept by address, and adds the event to the admin log. No link to the old address works afterwards.
func (tx *UserTx) ChangeEmail(email string, event AdminEvent) error {
	members, err := sqldb.All[Member](tx.db.Where("user_id = ?", tx.User.ID).Order("team_id"))
	if err != nil {
		return fmt.Errorf("listing the user's teams: %w", err)
	}
	for _, member := range members {
		move := func(team *TeamTx) error { return team.moveAddress(member, tx.User.Email, email, event) }
		if err := tx.store.writeTeam(tx.db, member.TeamID, move); err != nil {
			return err
		}
	}
	if err := tx.db.Model(&User{}).Where("id = ?", tx.User.ID).Update("email", email).Error; err != nil {
		return err
	}
	tx.User.Email = email
	tx.User.PendingEmail = ""
	for _, purpose := range []TokenPurpose{VerifyEmail, ResetPassword, ConfirmNewEmail} {
		if err := tx.DropTokens(purpose); err != nil {
			return fmt.Errorf("ending the links to the old address: %w", err)
		}
	}
	return nil
}

func (tx *TeamTx) moveAddress(member Member, old, email string, event AdminEvent) error {
	// Conditions and records take the address from the snapshot, so this counts as a change of configuration.
	if err := configWrite[Member](tx).Where("id = ?", member.ID).Update("renamed", At(tx.Now)).Error; err != nil {
		return fmt.Errorf("marking the member as renamed: %w", err)
	}
	if err := scopedWrite[Grant](tx).Where("granted_by = ?", old).Update("granted_by", email).Error; err != nil {
		return fmt.Errorf("moving the member's grants: %w", err)
	}
	// Removing the member finds by address what their grants have approved and is still unused.
	released := scopedWrite[Approval](tx).Where("grant_id <> '' AND status = ? AND decided_by = ?", Approved, old)
	if err := released.Update("decided_by", email).Error; err != nil {
		return fmt.Errorf("moving the approvals of the member's grants: %w", err)
	}
	if err := scopedWrite[Invitation](tx).Where("member_id = ?", member.ID).Update("invited_by", email).Error; err != nil {
		return fmt.Errorf("moving the member's invitations: %w", err)
	}
	// They are in the team already, so this one could never be accepted.
	if err := scopedWrite[Invitation](tx).Where("email = ?", email).Delete(&Invitation{}).Error; err != nil {
		return fmt.Errorf("deleting the invitation to the new address: %w", err)
	}
	return tx.LogAdminEvent(event)
}

// DeleteUser removes an account with its sign-ins, tokens and links. It fails while the user is in a team.
func (s *Store) DeleteUser(ctx context.Context, id string) error {
	return sqldb.RequireRow(s.db.Writer.WithContext(ctx).Where("id = ?", id).Delete(&User{}))
}
