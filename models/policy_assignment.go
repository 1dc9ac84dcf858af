package models

import (
	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// AssignPolicy gives a named policy to an agent or a group, in place of any other
// that it had on the server.
func (tx *TeamTx) AssignPolicy(assignment PolicyAssignment) error {
	assignment.TeamID = tx.teamID
	return configWrite[PolicyAssignment](tx).Clauses(clause.OnConflict{
		Columns:   []clause.Column{{Name: "team_id"}, {Name: "server_id"}, {Name: "agent_id"}, {Name: "group_name"}},
		DoUpdates: clause.AssignmentColumns([]string{"policy_id"}),
	}).Create(&assignment).Error
}

// ClearPolicyAssignments takes a named policy away from everyone who has it.
func (tx *TeamTx) ClearPolicyAssignments(policyID string) error {
	return configWrite[PolicyAssignment](tx).Where("policy_id = ?", policyID).Delete(&PolicyAssignment{}).Error
}

// DeletePolicy removes a policy with its assignments. Its versions stay, for the
// records that point at them.
func (tx *TeamTx) DeletePolicy(id string) error {
	return sqldb.RequireRow(configWrite[Policy](tx).Where("id = ?", id).Delete(&Policy{}))
}
