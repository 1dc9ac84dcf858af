// Package models holds Toolgate's records and all of its SQL. Team data is
// reached only through a TeamStore, which adds the team's id to every query.
// It knows nothing of HTTP, and leaves checking roles to its callers.
package models

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/libtnb/sqlite"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"toolgate/migrations"
)

// Errors that callers tell apart.
var (
	ErrNotFound = gorm.ErrRecordNotFound
	ErrTaken    = gorm.ErrDuplicatedKey
)

const (
	sqliteReaders       = 8
	postgresConnections = 24
	// postgresConnectTime holds unless the URL has a connect_timeout. The driver would wait for ever.
	postgresConnectTime = 10 * time.Second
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
}

// Store is the database. On SQLite all writes share one connection, beside a
// pool of readers; on PostgreSQL both are the same pool.
type Store struct {
	reader, writer *gorm.DB
	pools          []*sql.DB
	postgres       bool
	keys           *Keyring
	now            func() time.Time
	onWrite        listeners[func(teamID string)]
	ledgers        listeners[*Ledger]
}

// Open connects, migrates, and checks that the secret key is the one that the
// stored secrets were sealed with.
func Open(ctx context.Context, config Config) (*Store, error) {
	keys, err := NewKeyring(config.SecretKey)
	if err != nil {
		return nil, err
	}
	s := &Store{postgres: config.DatabaseURL != "", keys: keys, now: config.Now}
	if s.now == nil {
		s.now = time.Now
	}
	if err = s.connect(config); err == nil {
		err = migrations.Apply(ctx, s.pools[0], s.postgres)
	}
	if err == nil {
		err = s.adoptKey(ctx, config.PreviousKey)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) connect(config Config) (err error) {
	if s.postgres {
		return s.connectPostgres(config.DatabaseURL)
	}
	synchronous := "NORMAL"
	if config.Durable {
		synchronous = "FULL"
	}
	createPrivately(config.SQLitePath)
	dsn := sqliteDSN(config.SQLitePath)
	s.writer, err = s.openSQLitePool(
		dsn+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=wal_autocheckpoint(4000)&_pragma=synchronous("+synchronous+")",
		1,
	)
	if err == nil {
		s.reader, err = s.openSQLitePool(dsn+"&_pragma=query_only(1)", sqliteReaders)
	}
	return err
}

// createPrivately starts a new SQLite file that only its owner can read. SQLite would let every
// user of a folder that was there already read the records. Its journals follow this file's mode.
func createPrivately(path string) {
	// It exists, or else opening the database reports the failure.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	}
}

func (s *Store) openSQLitePool(dsn string, connections int) (*gorm.DB, error) {
	pool, err := openSQLite(dsn)
	if err != nil {
		return nil, err
	}
	return s.openPool(sqlite.New(sqlite.Config{Conn: pool}), connections)
}

func sqliteDSN(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)"
}

func (s *Store) connectPostgres(address string) (err error) {
	// A replica that freezes or loses its network must not keep a team's lock from the others.
	releaseLocks := stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = '30s'")
		return err
	})
	giveUp := stdlib.OptionBeforeConnect(func(_ context.Context, config *pgx.ConnConfig) error {
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, postgresConnectTime)
		return nil
	})
	dialect := postgres.New(postgres.Config{DSN: address, OptionOpenDB: []stdlib.OptionOpenDB{giveUp, releaseLocks}})
	if s.writer, err = s.openPool(dialect, postgresConnections); err != nil {
		return fmt.Errorf("--database-url: %w", err)
	}
	s.reader = s.writer
	// Proxies in front of hosted databases cut connections that are older or idler than this.
	s.pools[0].SetConnMaxLifetime(10 * time.Minute)
	s.pools[0].SetConnMaxIdleTime(5 * time.Minute)
	return nil
}

func (s *Store) openPool(dialect gorm.Dialector, connections int) (*gorm.DB, error) {
	db, err := gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, TranslateError: true, SkipDefaultTransaction: true})
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	s.pools = append(s.pools, pool)
	return db, nil
}

// Close ends all connections.
func (s *Store) Close() error {
	var failures []error
	for _, pool := range s.pools {
		failures = append(failures, pool.Close())
	}
	return errors.Join(failures...)
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.reader.WithContext(ctx).Exec("SELECT 1 FROM settings LIMIT 1").Error
}

// Now reads the store's clock.
func (s *Store) Now() time.Time { return s.now() }

// Keys returns the keys derived from the secret key.
func (s *Store) Keys() *Keyring { return s.keys }

// forUpdate locks the rows that a query reads. SQLite has no such clause and
// needs none, because its one writer holds the whole database.
func (s *Store) forUpdate() string {
	if s.postgres {
		return " FOR NO KEY UPDATE"
	}
	return ""
}

func all[T any](query *gorm.DB) ([]T, error) {
	var rows []T
	err := query.Find(&rows).Error
	return rows, err
}

func one[T any](query *gorm.DB) (T, error) {
	var row T
	err := query.Take(&row).Error
	return row, err
}

func count(query *gorm.DB) (int64, error) {
	var n int64
	err := query.Count(&n).Error
	return n, err
}

// touched turns a write that matched no row into ErrNotFound.
func touched(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrNotFound
	}
	return result.Error
}
