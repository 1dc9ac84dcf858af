package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// probeEvery bounds how often callers, who need no sign-in, can make Toolgate open the file.
const probeEvery = time.Second

// ErrDamaged means that a SQLite file is corrupt.
var ErrDamaged = errors.New("the database file is damaged")

// health remembers that a SQLite file is damaged. Only a restore mends that, and a restore needs a restart.
type health struct {
	path string

	mu     sync.Mutex
	probed time.Time
	// failure is the last probe's, which may pass.
	failure, damage error
}

// Path returns the SQLite file's, or "" on PostgreSQL.
func (db *DB) Path() string {
	if db.health == nil {
		return ""
	}
	return db.health.path
}

// Probe looks at the start of each table in a SQLite file, and returns any damage that it or Inspect has found.
func (db *DB) Probe(ctx context.Context) error {
	h := db.health
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.damage == nil && time.Since(h.probed) >= probeEvery {
		h.probed = time.Now()
		// Other callers share the result, so this one's leaving must not spoil it.
		h.failure = h.note(h.read(func(file *sql.DB) error { return readEachTable(context.WithoutCancel(ctx), file) }))
	}
	if h.damage != nil {
		return h.damage
	}
	return h.failure
}

// Inspect reads all of a SQLite file, which takes a while, and remembers any damage.
func (db *DB) Inspect(ctx context.Context) error {
	h := db.health
	if h == nil {
		return nil
	}
	err := h.read(func(file *sql.DB) error { return CheckIntegrity(ctx, file) })
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.note(err)
}

// read uses a new connection, since the pool's would answer from their caches.
func (h *health) read(work func(*sql.DB) error) error {
	return WithSQLite(h.path, "&mode=rw&_pragma=query_only(1)", work)
}

// ExplainDamage names the file and the remedy if err comes from a corrupt SQLite file, and otherwise returns err.
func ExplainDamage(path string, err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := failure.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			return fmt.Errorf("%s: %w, so restore a backup: %w", path, ErrDamaged, failure)
		}
	}
	return err
}

func (h *health) note(err error) error {
	if errors.Is(err, ErrDamaged) {
		h.damage = err
	}
	return err
}

func readEachTable(ctx context.Context, file *sql.DB) error {
	const query = `SELECT 'SELECT ' || group_concat('(SELECT COUNT(*) FROM (SELECT * FROM "' || name || '" NOT INDEXED LIMIT 1))', ' + ')
		FROM sqlite_schema WHERE type = 'table' AND rootpage > 0`
	var probe sql.NullString
	if err := file.QueryRowContext(ctx, query).Scan(&probe); err != nil {
		return err
	}
	if !probe.Valid {
		return fmt.Errorf("%w: it has no tables", ErrDamaged)
	}
	return file.QueryRowContext(ctx, probe.String).Scan(new(int))
}

// CheckIntegrity reads every page of a SQLite file.
func CheckIntegrity(ctx context.Context, file *sql.DB) error {
	var finding string
	if err := file.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil {
		return fmt.Errorf("checking the file: %w", err)
	}
	if finding != "ok" {
		return fmt.Errorf("%w: %s", ErrDamaged, finding)
	}
	return nil
}

// WithSQLiteAlone is WithSQLite for work that no running Toolgate may see. why says what would go wrong.
func WithSQLiteAlone(ctx context.Context, path, why string, work func(*sql.DB) error) error {
	// SQLite grants this lock only to a database's sole user, and then keeps others out.
	return WithSQLite(path, "&_pragma=locking_mode(EXCLUSIVE)", func(file *sql.DB) error {
		_, err := file.ExecContext(ctx, "BEGIN EXCLUSIVE; COMMIT")
		if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY {
			return fmt.Errorf("stop Toolgate first, %s: %w", why, err)
		}
		if err != nil {
			return fmt.Errorf("opening %s: %w", path, err)
		}
		return work(file)
	})
}
