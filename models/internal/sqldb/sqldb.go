// Package sqldb opens SQLite or PostgreSQL, and holds the query helpers that models
// and the packages below it share. It knows nothing of the schema.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const (
	sqliteReaders = 8
	callTimeout   = 15 * time.Second
)

// DB is an open database. On SQLite all writes share one connection, beside a
// pool of readers. On PostgreSQL both are the same pool.
type DB struct {
	Reader, Writer *gorm.DB
	// ReadPool and WritePool are the same connections without GORM, for the path of a call.
	ReadPool, WritePool *sql.DB
	Postgres            bool
	Now                 func() time.Time
	// CallTimeout bounds one piece of work on the path of a call, the wait for a connection included.
	CallTimeout time.Duration

	// health is nil on PostgreSQL.
	health *health
}

// OpenSQLite opens or creates a database file. A durable one syncs each commit.
func OpenSQLite(path string, durable bool, now func() time.Time) (*DB, error) {
	synchronous := "NORMAL"
	if durable {
		synchronous = "FULL"
	}
	createPrivately(path)
	db := &DB{Now: now, CallTimeout: callTimeout, health: &health{path: path}}
	// auto_vacuum takes effect only in a new file.
	writing := "&_txlock=immediate&_pragma=auto_vacuum(INCREMENTAL)&_pragma=journal_mode(WAL)&_pragma=wal_autocheckpoint(4000)" +
		"&_pragma=journal_size_limit(67108864)&_pragma=synchronous(" + synchronous + ")"
	var err error
	db.Writer, db.WritePool, err = openSQLitePool(sqliteDSN(path)+writing, 1)
	if err != nil {
		return nil, err
	}
	db.Reader, db.ReadPool, err = openSQLitePool(sqliteDSN(path)+"&_pragma=query_only(1)", sqliteReaders)
	if err != nil {
		return nil, errors.Join(err, db.WritePool.Close())
	}
	return db, nil
}

// createPrivately creates a new SQLite file that only its owner can read. SQLite would let every
// user of an existing folder read the records. Its journal files take this file's mode.
func createPrivately(path string) {
	// On an error the file exists, or else opening the database reports the failure.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	}
}

func openSQLitePool(dsn string, connections int) (*gorm.DB, *sql.DB, error) {
	pool, err := openSQLite(dsn)
	if err != nil {
		return nil, nil, err
	}
	return openPool(sqlite.New(sqlite.Config{Conn: pool}), connections)
}

func sqliteDSN(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)"
}

// WithSQLite runs work on one connection to a file, with extra DSN parameters.
func WithSQLite(path, parameters string, work func(*sql.DB) error) error {
	db, err := openSQLite(sqliteDSN(path) + parameters)
	if err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	db.SetMaxOpenConns(1)
	err = ExplainDamage(path, work(db))
	return errors.Join(err, db.Close())
}

func openPool(dialect gorm.Dialector, connections int) (*gorm.DB, *sql.DB, error) {
	orm, err := gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, TranslateError: true, SkipDefaultTransaction: true})
	if err != nil {
		return nil, nil, fmt.Errorf("opening the database: %w", err)
	}
	pool, err := orm.DB()
	if err != nil {
		return nil, nil, fmt.Errorf("opening the database: %w", err)
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return orm, pool, nil
}

// Close ends all connections. On PostgreSQL the second Close does nothing.
func (db *DB) Close() error { return errors.Join(db.WritePool.Close(), db.ReadPool.Close()) }

// ForUpdate returns the clause that locks the rows that a query reads. SQLite has
// none and needs none, because its one writer holds the whole database.
func (db *DB) ForUpdate() string {
	if db.Postgres {
		return " FOR NO KEY UPDATE"
	}
	return ""
}

// ForShortStatement returns the context for a statement that touches a few rows by their key. On SQLite
// that one cannot end, because the driver would start a goroutine for it, which costs more than the
// statement does. SQLite's busy timeout bounds the only wait that such a statement has.
func (db *DB) ForShortStatement(ctx context.Context) context.Context {
	if db.Postgres {
		return ctx
	}
	return context.Background()
}
