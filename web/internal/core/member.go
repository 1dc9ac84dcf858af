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
