// Package migrations holds the database schema as numbered SQL files, which are
// only ever added to. NNNN_name.sql runs on both databases; where they must
// differ, NNNN_name.sqlite.sql and NNNN_name.postgres.sql stand in for it.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

const (
	longestWait = 5 * time.Minute
	pollEvery   = 100 * time.Millisecond
	// connectionWait is how long a pooler may keep the migrations waiting for their connection.
	connectionWait = 20 * time.Second
)

//go:embed *.sql
var files embed.FS

// Apply brings the database up to date. Replicas that start together on
// PostgreSQL take turns, so each migration runs once.
func Apply(ctx context.Context, db *sql.DB, postgres bool) error {
	dialect := goose.DialectSQLite3
	otherDialect := "*.postgres.sql"
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	if postgres {
		dialect = goose.DialectPostgres
		otherDialect = "*.sqlite.sql"
		turn, err := takeTurn(ctx, db)
		if err != nil {
			return err
		}
		defer func() { _ = turn.Rollback() }() // it has changed nothing, and a broken connection frees the lock too
		if err := awaitSecondConnection(ctx, db); err != nil {
			return err
		}
	}
	skipped, err := fs.Glob(files, otherDialect)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, append(options, goose.WithExcludeNames(skipped))...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	current, newest, err := provider.GetVersions(ctx)
	if err == nil && current > newest {
		return fmt.Errorf("the database has schema version %d but this Toolgate knows only up to %d; run a newer Toolgate", current, newest)
	}
	return err
}

// takeTurn holds goose's own lock, which released versions take, until the transaction ends.
// A session's lock would stay behind on whichever connection a pooler had lent.
func takeTurn(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	// Replicas that waited in the database could take all of a pooler's connections from the one that migrates.
	for deadline := time.Now().Add(longestWait); time.Now().Before(deadline); time.Sleep(pollEvery) {
		turn, err := db.BeginTx(ctx, nil)
		if err != nil {
			return nil, fmt.Errorf("waiting to migrate the database: %w", err)
		}
		const try = "SELECT pg_try_advisory_xact_lock($1) FROM set_config('idle_in_transaction_session_timeout', '0', true)"
		var locked bool
		err = turn.QueryRowContext(ctx, try, lock.DefaultLockID).Scan(&locked)
		if err == nil && locked {
			return turn, nil
		}
		if err = errors.Join(err, turn.Rollback()); err != nil {
			return nil, fmt.Errorf("waiting to migrate the database: %w", err)
		}
	}
	return nil, fmt.Errorf("another replica has been migrating the database for %s", longestWait)
}

// awaitSecondConnection fails where the migrations would wait for the connection that holds their own lock.
func awaitSecondConnection(ctx context.Context, db *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, connectionWait)
	defer cancel()
	if _, err := db.ExecContext(ctx, "SELECT 1"); err != nil {
		return fmt.Errorf("a start needs two connections to the database at once, so a pooler's pool size must be 2 or more: %w", err)
	}
	return nil
}
