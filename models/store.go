// Package models holds Toolgate's records and, with the packages below it, all of its SQL. Team data is
// reached only through a TeamStore, which adds the team's id to every query.
// It knows nothing of HTTP, and leaves checking roles to its callers.
package models

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"toolgate/migrations"
	"toolgate/models/catalog"
	"toolgate/models/internal/sqldb"
	"toolgate/models/ledger"
)

// Errors that callers tell apart.
var (
	ErrNotFound = sqldb.ErrNotFound
	ErrTaken    = gorm.ErrDuplicatedKey
)

// Config says where the data lives. DatabaseURL wins over SQLitePath.
type Config struct {
	SQLitePath  string
	DatabaseURL string
	// Durable makes SQLite sync each commit, so that it survives a loss of power.
	Durable   bool
	SecretKey []byte
	// PreviousKey is given to move a database from that key to SecretKey.
	PreviousKey []byte
	Now         func() time.Time
	// Connections is the size of PostgreSQL's pool, or 0 for the default.
	Connections int
	// MaxTeamToolBytes bounds the Size of all a team's tools, or is 0 for the default.
	MaxTeamToolBytes int64
	// MaxTeamPolicyBytes bounds the text of all a team's policies, or is 0 for the default.
	MaxTeamPolicyBytes int64
}

// Store is the database.
type Store struct {
	db      *sqldb.DB
	keys    *Keyring
	onWrite listeners[func(teamID string)]
	ledgers listeners[*ledger.Ledger]

	writerShare        writerShare
	maxTeamToolBytes   int64
	maxTeamPolicyBytes int64
}

// Open connects, migrates, and checks that the secret key is the one that the
// stored secrets were sealed with.
func Open(ctx context.Context, config Config) (*Store, error) {
	store, err := open(ctx, config)
	return store, sqldb.ExplainDamage(config.SQLitePath, err)
}

func open(ctx context.Context, config Config) (*Store, error) {
	keys, err := NewKeyring(config.SecretKey)
	if err != nil {
		return nil, err
	}
	db, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := migrations.Apply(ctx, db.WritePool, db.Postgres); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{db: db, keys: keys, maxTeamToolBytes: config.MaxTeamToolBytes, maxTeamPolicyBytes: config.MaxTeamPolicyBytes}
	if err := s.adoptKey(ctx, config.PreviousKey); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func connect(ctx context.Context, config Config) (*sqldb.DB, error) {
	now := config.Now
	if now == nil {
		now = time.Now
	}
	if config.DatabaseURL != "" {
		return sqldb.OpenPostgres(ctx, config.DatabaseURL, config.Connections, now)
	}
	return sqldb.OpenSQLite(config.SQLitePath, config.Durable, now)
}

// NewLedger starts a ledger on the store, whose reads of records and counters flush it from then on.
func NewLedger(ctx context.Context, store *Store, limits ledger.Limits, log *slog.Logger) (*ledger.Ledger, error) {
	started, err := ledger.Start(ctx, store.db, store.keys, limits, log)
	if err != nil {
		return nil, sqldb.ExplainDamage(store.db.Path(), err)
	}
	store.ledgers.add(started)
	return started, nil
}

// Catalog returns the public catalogue.
func (s *Store) Catalog() *catalog.Store { return catalog.NewStore(s.db) }

// Close ends all connections.
func (s *Store) Close() error { return s.db.Close() }

// Ping reports whether the database answers, and is not known to be damaged.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.db.Probe(ctx); err != nil {
		return err
	}
	return s.db.Reader.WithContext(ctx).Exec("SELECT 1 FROM settings LIMIT 1").Error
}

// Now reads the store's clock.
func (s *Store) Now() time.Time { return s.db.Now() }

// Keys returns the keys derived from the secret key.
func (s *Store) Keys() *Keyring { return s.keys }
