package core

import (
	"fmt"
	"strings"

	"toolgate/models"
)

// EndAccess revokes all that a member holds in the team, and describes that for the admin log.
func EndAccess(tx *models.TeamTx, member models.Member, why string) (string, error) {
	had, err := tx.AccessOf(member)
	if err != nil {
		return "", fmt.Errorf("list the member's access: %w", err)
	}
	if err := tx.EndAccess(member, why); err != nil {
		return "", fmt.Errorf("end the member's access: %w", err)
	}
	return fmt.Sprintf("keys %d, agents %d, connections %d, invitations %d, grants %d",
		len(had.Keys), len(had.Agents), len(had.Connections), len(had.Invitations), len(had.Grants)), nil
}

// DescribeMembership describes a role and groups for the admin log.
func DescribeMembership(role models.Role, groups []string) string {
	if len(groups) == 0 {
		return string(role)
	}
	return string(role) + ", in " + strings.Join(groups, ", ")
}

// CheckNotLastOwner refuses to remove, suspend or demote the team's last active owner.
func CheckNotLastOwner(store *models.TeamStore, leaving models.Member) error {
	owners, err := store.MembersWho(models.OwnTeam)
	if err != nil {
		return fmt.Errorf("count members: %w", err)
	}
	if owners == 1 && leaving.Can(models.OwnTeam) {
		message := leaving.Email + " is the team's last owner. Make someone else an owner first, or delete the team."
		return &Error{Kind: Conflict, Message: message}
	}
	return nil
}

// RemoveMember ends a member's access and takes them out of the team. It returns the admin log's entry for that action.
func RemoveMember(tx *models.TeamTx, member models.Member, action string) (event models.AdminEvent, err error) {
	if err := CheckNotLastOwner(&tx.TeamStore, member); err != nil {
		return event, err
	}
	ended, err := EndAccess(tx, member, "The agent's member is no longer in the team.")
	if err != nil {
		return event, err
	}
	if err := tx.DeleteMember(member.ID); err != nil {
		return event, fmt.Errorf("delete member: %w", err)
	}
	return models.AdminEvent{Action: action, Subject: member.Email, Before: string(member.Role) + "; " + ended}, nil
}
