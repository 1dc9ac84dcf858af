package models

import (
	"context"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// User is a person who can sign in. Email is stored trimmed and in lower case.
type User struct {
	ID    string
	Email string
	// PendingEmail is the address that a mailed link would change Email to.
	PendingEmail string
	// PasswordHash is "" for an account that has only single sign-on.
	PasswordHash string
	// Verified is when the user showed that the address is theirs.
	Verified Instant
	// SealedTOTP is set from the start of setting up, and counts once TOTPEnabled is.
	SealedTOTP  []byte  `gorm:"column:totp_secret"`
	TOTPEnabled Instant `gorm:"column:totp_enabled"`
	// TOTPStep is the time step of the last code taken, so that none works twice.
	TOTPStep int64 `gorm:"column:totp_step"`
	Created  Instant
}

// Account is a user with all that their own page shows.
type Account struct {
	User
	Teams []Membership
	// Invitations are listed only for a confirmed address.
	Invitations []Invitation
	// UnconfirmedInvitations counts those to an address that is not.
	UnconfirmedInvitations int
	SignIns                []SignIn
	RecoveryCodes          int64
	// Linked is set if single sign-on opens the account.
	Linked        bool
	MayCreateTeam bool
}

// UserTx changes one account, inside a transaction that holds its lock.
type UserTx struct {
	// User is stored as the change leaves it.
	User  User
	Now   Instant
	store *Store
	db    *gorm.DB
}

// WriteUser runs change in a transaction under the user's lock.
func (s *Store) WriteUser(ctx context.Context, userID string, change func(*UserTx) error) error {
	return s.db.Writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		tx := &UserTx{store: s, db: db}
		if err := sqldb.RequireRow(db.Raw("SELECT * FROM users WHERE id = ?"+s.db.ForUpdate(), userID).Scan(&tx.User)); err != nil {
			return err
		}
		tx.Now = At(s.db.Now())
		if err := change(tx); err != nil {
			return err
		}
		return db.Model(&User{}).Where("id = ?", userID).Select("*").Omit("id", "email", "created").Updates(&tx.User).Error
	})
}

func (s *Store) insertUser(db *gorm.DB, user *User) error {
	user.ID = NewID("usr")
	user.Created = At(s.db.Now())
	return db.Create(user).Error
}

// CreateAccount stores a user with a team that they own. A taken email returns ErrTaken.
func (s *Store) CreateAccount(ctx context.Context, email, passwordHash, teamName, slug string) (team Team, owner Member, err error) {
	user := User{Email: email, PasswordHash: passwordHash}
	err = s.db.Writer.WithContext(ctx).Transaction(func(db *gorm.DB) (err error) {
		if err := s.insertUser(db, &user); err != nil {
			return err
		}
		team, owner, err = s.insertTeam(db, user, teamName, slug)
		return err
	})
	return team, owner, err
}

// CreateUser stores the account of someone who joins the team. A taken email returns ErrTaken.
func (tx *TeamTx) CreateUser(user *User) error { return tx.store.insertUser(tx.db, user) }

// User finds an account by id.
func (s *Store) User(ctx context.Context, id string) (User, error) {
	return sqldb.One[User](s.db.Reader.WithContext(ctx).Where("id = ?", id))
}

// UserByEmail finds the account with exactly this address.
func (s *Store) UserByEmail(ctx context.Context, email string) (User, error) {
	return sqldb.One[User](s.db.Reader.WithContext(ctx).Where("email = ?", email))
}

// SetTOTPSecret starts setting up an authenticator.
func (tx *UserTx) SetTOTPSecret(secret string) {
	tx.User.SealedTOTP = tx.store.keys.Seal([]byte(secret), "totp "+tx.User.ID)
}

// TOTPSecret unseals the secret that a user shares with their authenticator.
func (s *Store) TOTPSecret(user User) (string, error) {
	secret, err := s.keys.Unseal(user.SealedTOTP, "totp "+user.ID)
	return string(secret), err
}

// RemoveTOTP forgets the authenticator and the recovery codes.
func (tx *UserTx) RemoveTOTP() error {
	tx.User.SealedTOTP = nil
	tx.User.TOTPEnabled = 0
	tx.User.TOTPStep = 0
	return tx.DropTokens(RecoveryCode)
}
