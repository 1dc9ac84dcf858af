package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"toolgate/migrations"
)

// CopyToPostgres copies the install at config.SQLitePath into the empty database at
// config.DatabaseURL, whole or not at all, and reports each table as it is done.
func CopyToPostgres(ctx context.Context, config Config, copied func(table string, rows int64)) error {
	if _, err := os.Stat(config.SQLitePath); err != nil {
		return fmt.Errorf("there is no database to copy: %w", err)
	}
	// SQLite grants this lock only to a database's sole user, and then keeps others out.
	return withSQLite(config.SQLitePath, "&_pragma=locking_mode(EXCLUSIVE)", func(source *sql.DB) error {
		if _, err := source.ExecContext(ctx, "BEGIN EXCLUSIVE; COMMIT"); err != nil {
			return fmt.Errorf("stop Toolgate first, or what it records from now on would be left behind: %w", err)
		}
		keys, err := NewKeyring(config.SecretKey)
		if err == nil {
			err = migrations.Apply(ctx, source, false)
		}
		var check string
		if err == nil {
			err = source.QueryRowContext(ctx, "SELECT value FROM settings WHERE name = ?", keyCheckSetting).Scan(&check)
		}
		if err == nil && check != keys.check() {
			// A change of key that is still to come is made when the copy is opened.
			if previous, none := NewKeyring(config.PreviousKey); none != nil || check != previous.check() {
				err = ErrWrongKey
			}
		}
		if err == nil {
			err = postJournal(ctx, source)
		}
		if err == nil {
			err = migratePostgres(ctx, config.DatabaseURL)
		}
		if err != nil {
			return err
		}
		target, err := pgx.Connect(ctx, config.DatabaseURL)
		if err != nil {
			return err
		}
		return errors.Join(
			pgx.BeginFunc(ctx, target, func(tx pgx.Tx) error { return copyTables(ctx, source, tx, copied) }),
			target.Close(ctx),
		)
	})
}

func postJournal(ctx context.Context, source *sql.DB) error {
	ledger, err := NewLedger(ctx, &Store{pools: []*sql.DB{source}, now: time.Now}, LedgerLimits{}, slog.New(slog.DiscardHandler))
	if err == nil {
		ledger.Close()
	}
	return err
}

func migratePostgres(ctx context.Context, url string) error {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	return errors.Join(migrations.Apply(ctx, db, true), db.Close())
}

func copyTables(ctx context.Context, source *sql.DB, target pgx.Tx, copied func(table string, rows int64)) error {
	// In the order of their making, a table comes after those that it refers to.
	var names string
	if err := source.QueryRowContext(ctx, `SELECT group_concat(name ORDER BY rowid) FROM sqlite_schema
		WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%' AND name <> 'journal'`).Scan(&names); err != nil {
		return err
	}
	var inUse bool
	if _, err := target.Exec(ctx, "LOCK TABLE "+names); err != nil {
		return err
	}
	if err := target.QueryRow(ctx, "SELECT EXISTS (SELECT FROM users) OR EXISTS (SELECT FROM teams)").Scan(&inUse); err != nil {
		return err
	}
	if inUse {
		return errors.New("the PostgreSQL database already holds a Toolgate's accounts; give an empty one")
	}
	if _, err := target.Exec(ctx, "TRUNCATE "+names); err != nil {
		return err
	}
	for table := range strings.SplitSeq(names, ",") {
		rows, err := copyTable(ctx, source, target, table)
		if err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
		copied(table, rows)
	}
	_, err := target.Exec(ctx, "ANALYZE "+names)
	return err
}

func copyTable(ctx context.Context, source *sql.DB, target pgx.Tx, table string) (int64, error) {
	rows, err := source.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	names := make([]string, len(columns))
	cells := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.Name()
		switch column.DatabaseTypeName() {
		case "BOOLEAN":
			cells[i] = new(sql.NullBool)
		case "BIGINT":
			cells[i] = new(sql.NullInt64)
		case "BYTEA":
			cells[i] = new([]byte)
		default:
			cells[i] = new(sql.NullString)
		}
	}
	return target.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return cells, rows.Scan(cells...)
	}))
}

// TeamIDs lists every team of the install.
func (s *Store) TeamIDs(ctx context.Context) (ids []string, err error) {
	err = s.reader.WithContext(ctx).Model(&Team{}).Order("created").Pluck("id", &ids).Error
	return ids, err
}
