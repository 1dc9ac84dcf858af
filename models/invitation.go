package models

import (
	"context"
	"time"

	"toolgate/models/internal/sqldb"
)

// InvitationLife is how long an invitation can be accepted.
const InvitationLife = 7 * 24 * time.Hour

// Invitation lets the account with one address join a team, once.
type Invitation struct {
	ID     string
	TeamID string
	// TeamName and TeamSlug are set by InvitationsTo.
	TeamName string `gorm:"->"`
	TeamSlug string `gorm:"->"`
	// MemberID and InvitedBy name the member who made it.
	MemberID  string
	InvitedBy string
	Email     string
	Role      Role
	Groups    []string `gorm:"column:group_names;serializer:json"`
	TokenHash string
	// Mailed is set if the link went to the address alone, so that having it proves the address.
	Mailed  bool
	Created Instant
	Expires Instant
}

// WaitingInvitations are those to one user's address.
type WaitingInvitations struct {
	// Own can be accepted without their links. That takes a confirmed address, since anyone can sign up under one that a team waits for.
	Own []Invitation
	// Unconfirmed counts them instead while the address is not confirmed, and CanConfirm says whether it can be.
	Unconfirmed int
	CanConfirm  bool
}

// InvitationByHash finds a live invitation before its team is known.
func (s *Store) InvitationByHash(ctx context.Context, hash string) (Invitation, error) {
	return sqldb.One[Invitation](s.db.Reader.WithContext(ctx).Where("token_hash = ? AND expires > ?", hash, At(s.db.Now())))
}

// InvitationsTo lists the live invitations of all teams to an address, oldest first.
func (s *Store) InvitationsTo(ctx context.Context, email string) ([]Invitation, error) {
	return sqldb.All[Invitation](
		s.db.Reader.WithContext(ctx).Select("invitations.*, teams.name AS team_name, teams.slug AS team_slug").
			Joins("JOIN teams ON teams.id = invitations.team_id").
			Where("invitations.email = ? AND invitations.expires > ?", email, At(s.db.Now())).Order("invitations.created"),
	)
}

// Invitations lists those that can still be accepted, oldest first.
func (t *TeamStore) Invitations() ([]Invitation, error) {
	return sqldb.All[Invitation](scoped[Invitation](t).Where("expires > ?", At(t.store.db.Now())).Order("created, email"))
}

// Invitation finds an invitation by id.
func (t *TeamStore) Invitation(id string) (Invitation, error) {
	return sqldb.One[Invitation](scoped[Invitation](t).Where("id = ?", id))
}

// CreateInvitation stores an invitation in place of any earlier one to the same address.
func (tx *TeamTx) CreateInvitation(invitation *Invitation) error {
	invitation.ID = NewID("inv")
	invitation.TeamID = tx.teamID
	invitation.Created = At(tx.Now)
	invitation.Expires = At(tx.Now.Add(InvitationLife))
	invitation.Groups = append([]string{}, invitation.Groups...)
	if err := scopedWrite[Invitation](tx).Where("email = ?", invitation.Email).Delete(&Invitation{}).Error; err != nil {
		return err
	}
	return tx.db.Create(invitation).Error
}

// NoteInvitationMailed records that the link was sent, and is shown to nobody.
func (tx *TeamTx) NoteInvitationMailed(id string) error {
	return scopedWrite[Invitation](tx).Where("id = ?", id).Update("mailed", true).Error
}

// DeleteInvitation spends or withdraws an invitation.
func (tx *TeamTx) DeleteInvitation(id string) error {
	return sqldb.RequireRow(scopedWrite[Invitation](tx).Where("id = ?", id).Delete(&Invitation{}))
}
