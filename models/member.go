package models

import "gorm.io/gorm"

// Member is a user's place in a team.
type Member struct {
	ID      string
	TeamID  string
	UserID  string
	Email   string `gorm:"->"`
	Role    Role
	Groups  []string `gorm:"column:group_names;serializer:json"`
	Created Instant
}

func (t *TeamStore) members() *gorm.DB {
	return own[Member](t).Select("members.*, users.email").Joins("JOIN users ON users.id = members.user_id")
}

// Members lists the team's people, oldest first.
func (t *TeamStore) Members() ([]Member, error) {
	return all[Member](t.members().Order("members.created"))
}

// Member finds a member by id.
func (t *TeamStore) Member(id string) (Member, error) {
	return one[Member](t.members().Where("members.id = ?", id))
}

// MemberByUser finds a user's place in the team.
func (t *TeamStore) MemberByUser(userID string) (Member, error) {
	return one[Member](t.members().Where("members.user_id = ?", userID))
}

// SetMemberGroups replaces the groups that policies see for a member.
func (tx *TeamTx) SetMemberGroups(id string, groups []string) error {
	return touched(configure[Member](tx).Where("id = ?", id).Select("Groups").Updates(&Member{Groups: groups}))
}
