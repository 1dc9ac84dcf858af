package models

import (
	"context"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// TokenPurpose says what an account's single-use secret is good for.
type TokenPurpose string

// The purposes.
const (
	VerifyEmail   TokenPurpose = "verify_email"
	ResetPassword TokenPurpose = "reset_password"
	// ConfirmNewEmail makes PendingEmail the account's address.
	ConfirmNewEmail TokenPurpose = "confirm_new_email"
	// SecondStep is held by a browser that passed the first step of signing in and owes a code.
	SecondStep   TokenPurpose = "second_step"
	RecoveryCode TokenPurpose = "recovery_code"
	// TOTPSetup names the one sign-in that may see an authenticator's new secret.
	TOTPSetup TokenPurpose = "totp_setup"
)

// LinkTokenPrefix opens the secrets that travel in links and forms.
const LinkTokenPrefix = "tgl_"

type accountToken struct {
	Hash    string
	UserID  string
	Purpose TokenPurpose
	Expires Instant
}

func liveTokens(db *gorm.DB, purpose TokenPurpose, now Instant) *gorm.DB {
	return db.Model(&accountToken{}).Where("purpose = ? AND (expires = 0 OR expires > ?)", purpose, now)
}

// UserOfToken finds whose secret this is, without spending it.
func (s *Store) UserOfToken(ctx context.Context, purpose TokenPurpose, secret string) (User, error) {
	token, err := sqldb.One[accountToken](
		liveTokens(s.db.Reader.WithContext(ctx), purpose, At(s.db.Now())).Where("hash = ?", HashToken(secret)),
	)
	if err != nil {
		return User{}, err
	}
	return s.User(ctx, token.UserID)
}

// RecoveryCodesLeft counts a user's unspent recovery codes.
func (s *Store) RecoveryCodesLeft(ctx context.Context, userID string) (int64, error) {
	return sqldb.Count(liveTokens(s.db.Reader.WithContext(ctx), RecoveryCode, At(s.db.Now())).Where("user_id = ?", userID))
}

// AddToken stores a secret's hash. A life of 0 is forever.
func (tx *UserTx) AddToken(purpose TokenPurpose, secret string, life time.Duration) error {
	token := accountToken{Hash: HashToken(secret), UserID: tx.User.ID, Purpose: purpose}
	if life != 0 {
		token.Expires = At(tx.Now.Time().Add(life))
	}
	return tx.db.Create(&token).Error
}

// SpendToken uses a secret up, or returns ErrNotFound.
func (tx *UserTx) SpendToken(purpose TokenPurpose, secret string) error {
	return sqldb.RequireRow(
		liveTokens(tx.db, purpose, tx.Now).Where("user_id = ? AND hash = ?", tx.User.ID, HashToken(secret)).Delete(&accountToken{}),
	)
}

// DropTokens ends all the user's secrets of one purpose.
func (tx *UserTx) DropTokens(purpose TokenPurpose) error {
	return tx.db.Where("user_id = ? AND purpose = ?", tx.User.ID, purpose).Delete(&accountToken{}).Error
}
