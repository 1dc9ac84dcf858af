package models

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"time"

	"toolgate/models/internal/sqldb"
	"toolgate/models/ledger"
)

const (
	// A SQLite file keeps sparePages free pages, which new records soon fill, and gives back the rest.
	sparePages   = 2000
	pagesPerStep = 500
	// stepPause leaves SQLite's one writer to calls between two steps of upkeep.
	stepPause = 20 * time.Millisecond
)

// ErrDamaged means that the SQLite file is corrupt.
var ErrDamaged = sqldb.ErrDamaged

// Inspect reads all of a SQLite file. If it is damaged, Ping fails from then on.
func (s *Store) Inspect(ctx context.Context) error { return s.db.Inspect(ctx) }

// shrink gives a SQLite file's free pages back to the disk. It does nothing for a file that Compact has yet to convert.
func (s *Store) shrink(ctx context.Context) error {
	if s.db.Postgres {
		return nil
	}
	for steps := 0; ; steps++ {
		var free int
		const query = "SELECT freelist_count * (auto_vacuum = 2) FROM pragma_freelist_count, pragma_auto_vacuum"
		if err := s.db.WritePool.QueryRowContext(ctx, query).Scan(&free); err != nil {
			return fmt.Errorf("counting free pages: %w", err)
		}
		if free <= sparePages && steps == 0 {
			return nil
		}
		if free <= sparePages {
			return s.checkpoint(ctx)
		}
		if _, err := s.db.WritePool.ExecContext(ctx, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesPerStep)); err != nil {
			return fmt.Errorf("shrinking the file: %w", err)
		}
		time.Sleep(stepPause)
	}
}

// checkpoint moves SQLite's log into the file, which gets shorter only then. It waits for no reader.
func (s *Store) checkpoint(ctx context.Context) error {
	if _, err := s.db.WritePool.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
		return fmt.Errorf("moving the log into the file: %w", err)
	}
	return nil
}

// Compact rewrites a stopped install's SQLite file without its free pages, in the form that shrinks by itself from then on.
func Compact(ctx context.Context, path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there is no database to compact: %w", err)
	}
	return sqldb.WithSQLiteAlone(ctx, path, "since its calls would be denied meanwhile", func(file *sql.DB) error {
		if _, err := file.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM"); err != nil {
			return fmt.Errorf("rewriting the database: %w", err)
		}
		return nil
	})
}

// RepairJournal cuts what cannot be read out of a stopped install's journal. keep gets each damaged row before it is changed.
func RepairJournal(ctx context.Context, path string, keep func(id int64, page []byte) error) (repair ledger.Repair, err error) {
	if _, err := os.Stat(path); err != nil {
		return repair, fmt.Errorf("there is no database to repair: %w", err)
	}
	err = sqldb.WithSQLiteAlone(ctx, path, "since it writes to the journal", func(file *sql.DB) error {
		if err := sqldb.CheckIntegrity(ctx, file); err != nil {
			return fmt.Errorf("more than the journal is at fault, so restore a backup: %w", err)
		}
		repair, err = ledger.RepairJournal(ctx, file, keep)
		return err
	})
	return repair, err
}
