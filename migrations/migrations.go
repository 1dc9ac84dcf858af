// Package migrations holds the database schema as numbered SQL files, which are
// only ever added to. NNNN_name.sql runs on both databases; where they must
// differ, NNNN_name.sqlite.sql and NNNN_name.postgres.sql stand in for it.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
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
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		options = append(options, goose.WithSessionLocker(locker))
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
