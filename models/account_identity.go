package models

import (
	"context"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// Identity ties an account to a person at a single sign-on provider.
type Identity struct{ Issuer, Subject, UserID string }

// UserOfIdentity finds the account that a provider's subject is linked to.
func (s *Store) UserOfIdentity(ctx context.Context, issuer, subject string) (User, error) {
	return sqldb.One[User](s.db.Reader.WithContext(ctx).Select("users.*").Joins("JOIN identities ON identities.user_id = users.id").
		Where("issuer = ? AND subject = ?", issuer, subject))
}

// HasIdentity reports whether an account is linked to a provider.
func (s *Store) HasIdentity(ctx context.Context, userID, issuer string) (bool, error) {
	n, err := sqldb.Count(s.db.Reader.WithContext(ctx).Model(&Identity{}).Where("user_id = ? AND issuer = ?", userID, issuer))
	return n > 0, err
}

// CreateLinkedUser stores an account, with no password, for an address that the provider has verified.
func (s *Store) CreateLinkedUser(ctx context.Context, email, issuer, subject string) (User, error) {
	user := User{Email: email, Verified: At(s.db.Now())}
	err := s.db.Writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		if err := s.insertUser(db, &user); err != nil {
			return err
		}
		return link(db, user, issuer, subject)
	})
	return user, err
}

// Link returns ErrTaken if the account has another subject at this provider.
func (tx *UserTx) Link(issuer, subject string) error {
	return link(tx.db, tx.User, issuer, subject)
}

func link(db *gorm.DB, user User, issuer, subject string) error {
	const insert = "INSERT INTO identities (issuer, subject, user_id, provider_email) VALUES (?, ?, ?, ?)"
	return db.Exec(insert, issuer, subject, user.ID, user.Email).Error
}

// NoteProviderEmail stores the address that a provider gives for the user, and reports whether it gave another before.
func (tx *UserTx) NoteProviderEmail(issuer, email string) (changed bool, err error) {
	result := tx.db.Model(&Identity{}).Where("user_id = ? AND issuer = ? AND provider_email <> ?", tx.User.ID, issuer, email).
		Update("provider_email", email)
	return result.RowsAffected > 0, result.Error
}

// Unlink parts the account from every provider.
func (tx *UserTx) Unlink() error {
	return tx.db.Where("user_id = ?", tx.User.ID).Delete(&Identity{}).Error
}
