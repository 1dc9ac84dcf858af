package models

import (
	"context"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// User is a person who can sign in. Email is stored trimmed and in lower case.
type User struct {
	ID           string
	Email        string
	PasswordHash string
	Created      Instant
}

// SignIn is one browser's session. Deleting it revokes the cookie that names it.
type SignIn struct {
	ID      string
	UserID  string
	Address string
	Browser string
	Created Instant
	Expires Instant
}

// CreateAccount stores a user with a team that they own. A taken email gives
// ErrTaken; a taken slug gets a random ending instead.
func (s *Store) CreateAccount(ctx context.Context, email, passwordHash, teamName, slug string) (Team, Member, error) {
	now := At(s.now())
	user := User{ID: NewID("usr"), Email: email, PasswordHash: passwordHash, Created: now}
	team := Team{ID: NewID("team"), Slug: slug, Name: teamName, Mode: Active, ConfigVersion: 1, Created: now}
	member := Member{ID: NewID("mem"), TeamID: team.ID, UserID: user.ID, Email: email, Role: Owner, Groups: []string{}, Created: now}
	err := s.writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		if err := db.Create(&user).Error; err != nil {
			return err
		}
		for {
			result := db.Clauses(clause.OnConflict{DoNothing: true}).Create(&team)
			if result.Error != nil {
				return result.Error
			}
			if result.RowsAffected == 1 {
				return db.Create(&member).Error
			}
			team.Slug = slug + "-" + strings.TrimPrefix(NewID(""), "_")[:4]
		}
	})
	return team, member, err
}

// UserByEmail finds the account with exactly this address.
func (s *Store) UserByEmail(ctx context.Context, email string) (User, error) {
	return one[User](s.reader.WithContext(ctx).Where("email = ?", email))
}

// CreateSignIn stores a new session.
func (s *Store) CreateSignIn(ctx context.Context, signIn *SignIn) error {
	signIn.ID, signIn.Created = NewID("ses"), At(s.now())
	signIn.Browser = Storable(signIn.Browser, 200)
	return s.writer.WithContext(ctx).Create(signIn).Error
}

// LiveSignIn finds a session that is neither revoked nor expired.
func (s *Store) LiveSignIn(ctx context.Context, id string) (SignIn, error) {
	return one[SignIn](s.reader.WithContext(ctx).Where("id = ? AND expires > ?", id, At(s.now())))
}

// RevokeSignIn ends a session.
func (s *Store) RevokeSignIn(ctx context.Context, id string) error {
	return s.writer.WithContext(ctx).Where("id = ?", id).Delete(&SignIn{}).Error
}

// TeamsOf lists the teams that a user belongs to, oldest membership first.
func (s *Store) TeamsOf(ctx context.Context, userID string) ([]Team, error) {
	return all[Team](s.reader.WithContext(ctx).Select("teams.*").
		Joins("JOIN members ON members.team_id = teams.id").Where("members.user_id = ?", userID).Order("members.created"))
}
