package models

import (
	"errors"
	"slices"

	"gorm.io/gorm"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
)

// DefaultPolicy names the policy that a server's agents get unless given another.
// Under the server id "" it is the team's baseline.
const DefaultPolicy = "default"

// Policy is a named document with its current version.
type Policy struct {
	ID       string
	TeamID   string
	ServerID string
	Name     string
	Version  int64
	Text     string `gorm:"->"`
	// Repeats counts the values that the text's aliases repeat.
	Repeats int64 `gorm:"->"`
}

// PolicyVersion is a document as it was published.
type PolicyVersion struct {
	TeamID   string
	PolicyID string
	Version  int64
	Text     string
	Repeats  int64
	Author   string
	Note     string
	Created  Instant
}

// PolicyAssignment gives a server's named policy to one agent or one group.
type PolicyAssignment struct {
	TeamID    string
	ServerID  string
	PolicyID  string
	AgentID   string
	GroupName string
}

func (t *TeamStore) policies() *gorm.DB {
	return t.db.Model(&Policy{}).Select("policies.*, v.text, v.repeats").Where("policies.team_id = ?", t.teamID).
		Joins("JOIN policy_versions v ON v.team_id = policies.team_id AND v.policy_id = policies.id AND v.version = policies.version")
}

// Policies lists all the team's policies with their current text.
func (t *TeamStore) Policies() ([]Policy, error) {
	return sqldb.All[Policy](t.policies().Order("name"))
}

// PoliciesWithoutText is Policies for a reader that has most of the texts already.
func (t *TeamStore) PoliciesWithoutText() ([]Policy, error) {
	return sqldb.All[Policy](t.policies().Select("policies.*").Order("name"))
}

// Policy finds a server's policy by name, with its current text.
func (t *TeamStore) Policy(serverID, name string) (Policy, error) {
	return sqldb.One[Policy](t.policies().Where("server_id = ? AND name = ?", serverID, name))
}

// PolicyByID finds a policy with its current text.
func (t *TeamStore) PolicyByID(id string) (Policy, error) {
	return sqldb.One[Policy](t.policies().Where("id = ?", id))
}

// PolicyVersion finds one published version.
func (t *TeamStore) PolicyVersion(policyID string, version int64) (PolicyVersion, error) {
	return sqldb.One[PolicyVersion](scoped[PolicyVersion](t).Where("policy_id = ? AND version = ?", policyID, version))
}

// PolicyAssignments lists who has a named policy, groups in order of name.
func (t *TeamStore) PolicyAssignments() ([]PolicyAssignment, error) {
	return sqldb.All[PolicyAssignment](scoped[PolicyAssignment](t).Order("group_name"))
}

// PublishPolicy stores text as the next version, making the policy if it is new.
func (tx *TeamTx) PublishPolicy(serverID, name, text, author, note string) (Policy, error) {
	published, err := tx.Policy(serverID, name)
	next := Policy{Text: text, Repeats: repeatedValues(text)}
	if err := tx.checkPolicyRoom(next.Size() - published.Size()); err != nil {
		return published, err
	}
	switch {
	case errors.Is(err, ErrNotFound):
		published = Policy{ID: NewID("pol"), TeamID: tx.teamID, ServerID: serverID, Name: name, Version: 1}
		if serverID == "" {
			published.ID = NewID(record.BaselinePrefix)
		}
		err = configWrite[Policy](tx).Create(&published).Error
	case err == nil:
		published.Version++
		err = configWrite[Policy](tx).Where("id = ?", published.ID).Update("version", published.Version).Error
	}
	if err != nil {
		return published, err
	}
	published.Text = text
	published.Repeats = next.Repeats
	return published, tx.db.Create(&PolicyVersion{TeamID: tx.teamID, PolicyID: published.ID, Version: published.Version,
		Text: text, Repeats: next.Repeats, Author: author, Note: Storable(note, 500), Created: At(tx.Now)}).Error
}

// AssignedPolicy picks from one server's assignments, in PolicyAssignments' order:
// the agent's own, else that of the first group. It returns "" for the default.
func AssignedPolicy(assignments []PolicyAssignment, agentID string, groups []string) (policyID string) {
	for _, assignment := range assignments {
		if assignment.AgentID != "" && assignment.AgentID == agentID {
			return assignment.PolicyID
		}
		if policyID == "" && assignment.GroupName != "" && slices.Contains(groups, assignment.GroupName) {
			policyID = assignment.PolicyID
		}
	}
	return policyID
}
