package core

import (
	"cmp"
	"fmt"
	"strings"

	"toolgate/models"
)

// EndAccess also words what it ended, for the admin log.
func EndAccess(tx *models.TeamTx, member models.Member, why string) (string, error) {
	had, err := tx.AccessOf(member)
	return fmt.Sprintf("keys %d, agents %d, connections %d, invitations %d, grants %d",
		len(had.Keys), len(had.Agents), len(had.Connections), len(had.Invitations), len(had.Grants)), cmp.Or(err, tx.EndAccess(member, why))
}

func DescribeMembership(role models.Role, groups []string) string {
	if len(groups) == 0 {
		return string(role)
	}
	return string(role) + ", in " + strings.Join(groups, ", ")
}
