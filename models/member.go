package models

import (
	"context"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// Member is a user's membership of a team.
type Member struct {
	ID     string
	TeamID string
	UserID string
	// Email, Verified and TOTPEnabled are the account's.
	Email       string  `gorm:"->"`
	Verified    Instant `gorm:"->"`
	TOTPEnabled Instant `gorm:"->;column:totp_enabled"`
	Role        Role
	Groups      []string `gorm:"column:group_names;serializer:json"`
	Suspended   Instant
	// SignedOut shuts this team, and no other, to the sign-ins from before it.
	SignedOut Instant
	// Visited is when the user last switched to this team.
	Visited Instant
	// Renamed is when the user's address last changed while they were in the team. Earlier records keep the old one.
	Renamed Instant
	// ProviderSubject is who they are at the team's own provider, and ProviderGroups are those of their groups that came from it.
	ProviderSubject string
	ProviderGroups  []string `gorm:"serializer:json"`
	Created         Instant
}

// Can reports whether the member has a permission now.
func (m Member) Can(permission Permission) bool { return m.Suspended == 0 && m.Role.Can(permission) }

// Membership is a team as one of its members has it.
type Membership struct {
	TeamID, MemberID string
	Slug, Name       string
	Role             Role
	Suspended        Instant
}

// Memberships lists all of a user's teams by name, with those that have suspended them.
func (s *Store) Memberships(ctx context.Context, userID string) ([]Membership, error) {
	return sqldb.All[Membership](
		s.db.Reader.WithContext(ctx).Table("members").Select("team_id, members.id AS member_id, slug, name, role, suspended").
			Joins("JOIN teams ON teams.id = members.team_id").Where("user_id = ?", userID).Order("LOWER(name), slug"),
	)
}

// TeamsOf lists the teams that are open to a user, the one that they last switched to first.
func (s *Store) TeamsOf(ctx context.Context, userID string) ([]Team, error) {
	return sqldb.All[Team](s.db.Reader.WithContext(ctx).Select("teams.*").Joins("JOIN members ON members.team_id = teams.id").
		Where("members.user_id = ? AND members.suspended = 0", userID).Order("members.visited DESC, members.created"))
}

// NoteVisit puts the member's team first among their teams.
func (s *Store) NoteVisit(ctx context.Context, member Member) error {
	return s.db.Writer.WithContext(ctx).Model(&Member{}).Where("id = ?", member.ID).Update("visited", At(s.db.Now())).Error
}

func (t *TeamStore) members() *gorm.DB {
	return scoped[Member](t).
		Select("members.*, users.email, users.verified, users.totp_enabled").
		Joins("JOIN users ON users.id = members.user_id")
}

// Members lists the team's people, suspended or not, oldest first.
func (t *TeamStore) Members() ([]Member, error) {
	return sqldb.All[Member](t.members().Order("members.created, users.email"))
}

// Member finds a member by id.
func (t *TeamStore) Member(id string) (Member, error) {
	return sqldb.One[Member](t.members().Where("members.id = ?", id))
}

// MemberByUser finds a user's membership of the team.
func (t *TeamStore) MemberByUser(userID string) (Member, error) {
	return sqldb.One[Member](t.members().Where("members.user_id = ?", userID))
}

// MembersWho counts the members who have a permission now.
func (t *TeamStore) MembersWho(permission Permission) (int64, error) {
	return sqldb.Count(scoped[Member](t).Where("suspended = 0 AND role IN ?", rolesByPermission[permission]))
}

// CreateMember returns ErrTaken for a user who is in the team already.
func (tx *TeamTx) CreateMember(member *Member) error {
	member.ID = NewID("mem")
	member.TeamID = tx.teamID
	member.Created = At(tx.Now)
	member.Groups = append([]string{}, member.Groups...)
	member.ProviderGroups = append([]string{}, member.ProviderGroups...)
	return configWrite[Member](tx).Create(member).Error
}

// UpdateMember stores all that can be changed of a member.
func (tx *TeamTx) UpdateMember(member Member) error {
	member.Groups = append([]string{}, member.Groups...)
	return sqldb.RequireRow(
		configWrite[Member](tx).Where("id = ?", member.ID).Select("Role", "Groups", "Suspended", "SignedOut").Updates(&member),
	)
}

// SetMemberGroups replaces the groups that policies see for a member.
func (tx *TeamTx) SetMemberGroups(id string, groups []string) error {
	return sqldb.RequireRow(configWrite[Member](tx).Where("id = ?", id).Select("Groups").Updates(&Member{Groups: groups}))
}

// DeleteMember takes a member out of the team. Their records stay.
func (tx *TeamTx) DeleteMember(id string) error {
	return sqldb.RequireRow(configWrite[Member](tx).Where("id = ?", id).Delete(&Member{}))
}

// Access is all through which a member acts in one team.
type Access struct {
	// SignIns are the live ones that open this team.
	SignIns     int64
	Keys        []APIKey
	Agents      []Agent
	Connections []Connection
	// Invitations and Grants are those that the member gave.
	Invitations []Invitation
	Grants      []Grant
	// Shared are the team's connections that the member authorized. They go on, perhaps as the member's account.
	Shared []Connection
}

// ServersOf returns the slugs of the servers that the connections lead to.
func ServersOf(connections []Connection, servers []Server) (slugs []string) {
	for _, server := range servers {
		if slices.ContainsFunc(connections, func(c Connection) bool { return c.ServerID == server.ID }) {
			slugs = append(slugs, server.Slug)
		}
	}
	return slugs
}

// AccessOf gathers what EndAccess would end.
func (t *TeamStore) AccessOf(member Member) (access Access, err error) {
	now := At(t.store.db.Now())
	if member.Suspended == 0 {
		signIns := t.db.Model(&SignIn{}).Where("user_id = ? AND created >= ? AND expires > ?", member.UserID, member.SignedOut, now)
		if err := signIns.Count(&access.SignIns).Error; err != nil {
			return Access{}, fmt.Errorf("counting the member's sign-ins: %w", err)
		}
	}
	if err := scoped[APIKey](t).Where("member_id = ?", member.ID).Order("created").Find(&access.Keys).Error; err != nil {
		return Access{}, fmt.Errorf("listing the member's API keys: %w", err)
	}
	if err := scoped[Agent](t).Where("member_id = ? AND revoked = 0", member.ID).Order("created").Find(&access.Agents).Error; err != nil {
		return Access{}, fmt.Errorf("listing the member's agents: %w", err)
	}
	access.Connections, err = t.ConnectionsOf(member.ID)
	if err != nil {
		return Access{}, fmt.Errorf("listing the member's connections: %w", err)
	}
	invitations := scoped[Invitation](t).Where("member_id = ? AND expires > ?", member.ID, now)
	if err := invitations.Order("created").Find(&access.Invitations).Error; err != nil {
		return Access{}, fmt.Errorf("listing the member's invitations: %w", err)
	}
	grants := scoped[Grant](t).Where("granted_by = ? AND remaining > 0 AND expires > ?", member.Email, now)
	if err := grants.Order("created").Find(&access.Grants).Error; err != nil {
		return Access{}, fmt.Errorf("listing the member's grants: %w", err)
	}
	shared := scoped[Connection](t).Where("member_id = '' AND maker_id = ? AND tokens IS NOT NULL AND died = 0", member.ID)
	if err := shared.Find(&access.Shared).Error; err != nil {
		return Access{}, fmt.Errorf("listing the connections that the member authorized: %w", err)
	}
	return access, nil
}

// EndAccess ends for good a member's keys, agents and connections, and the
// invitations and grants that they gave.
func (tx *TeamTx) EndAccess(member Member, why string) error {
	if err := tx.VoidApprovalsOf(member.ID, why); err != nil {
		return fmt.Errorf("voiding the member's approvals: %w", err)
	}
	version, err := tx.nextAgentsVersion()
	if err != nil {
		return err
	}
	revoked := &Agent{Revoked: At(tx.Now), Version: version}
	if err := configWrite[Agent](tx).Where("member_id = ? AND revoked = 0", member.ID).Updates(revoked).Error; err != nil {
		return fmt.Errorf("revoking the member's agents: %w", err)
	}
	if err := scopedWrite[APIKey](tx).Where("member_id = ?", member.ID).Delete(&APIKey{}).Error; err != nil {
		return fmt.Errorf("deleting the member's API keys: %w", err)
	}
	if err := scopedWrite[Invitation](tx).Where("member_id = ?", member.ID).Delete(&Invitation{}).Error; err != nil {
		return fmt.Errorf("deleting the member's invitations: %w", err)
	}
	if err := scopedWrite[SetupGrant](tx).Where("member_id = ?", member.ID).Delete(&SetupGrant{}).Error; err != nil {
		return fmt.Errorf("ending the member's set-ups: %w", err)
	}
	if err := scopedWrite[ServerRequest](tx).Where("member_id = ?", member.ID).Delete(&ServerRequest{}).Error; err != nil {
		return fmt.Errorf("deleting the member's requests for servers: %w", err)
	}
	if err := tx.DeleteGrantsBy(member); err != nil {
		return fmt.Errorf("deleting the member's grants: %w", err)
	}
	return tx.DeleteConnectionsOf(member.ID)
}

// VoidApprovalsOf is VoidApprovals for each of a member's agents.
func (tx *TeamTx) VoidApprovalsOf(memberID, why string) error {
	agents, err := sqldb.All[Agent](scopedWrite[Agent](tx).Select("id").Where("member_id = ? AND revoked = 0", memberID))
	if err != nil {
		return fmt.Errorf("listing the member's agents: %w", err)
	}
	for _, agent := range agents {
		if err := tx.VoidApprovals(agent.ID, "", why); err != nil {
			return err
		}
	}
	return nil
}

// EndSignIns deletes a member's sign-ins, unless another team is open to them:
// one team must not be able to sign a person out of the others.
func (tx *TeamTx) EndSignIns(member Member) error {
	return tx.db.Where("user_id = ? AND NOT EXISTS (SELECT 1 FROM members WHERE user_id = ? AND team_id <> ? AND suspended = 0)",
		member.UserID, member.UserID, tx.teamID).Delete(&SignIn{}).Error
}
