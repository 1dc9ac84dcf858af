package models

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const commitTimeout = 15 * time.Second

// ledgerTx runs the statements of one transaction.
type ledgerTx struct {
	ledger *Ledger
	ctx    context.Context
	conn   *sql.Conn
	// queued holds PostgreSQL's writes until a read or the commit, so that they share one round trip.
	queued pgx.Batch
	// shortcut is nil once the transaction has begun, and broken is why it could not.
	shortcut *shortcut
	broken   error
	// trim is set when some of the journal's rows may no longer be needed.
	trim bool
}

// quickContext bounds work on the path of a call. SQLite's busy timeout does so already,
// and its driver starts a goroutine for each statement whose context can end.
func (s *Store) quickContext() (context.Context, context.CancelFunc) {
	if s.postgres {
		return context.WithTimeout(context.Background(), commitTimeout)
	}
	return context.Background(), func() {}
}

func (l *Ledger) transact(assumed *shortcut, work func(*ledgerTx) error) (err error) {
	ctx, cancel := l.store.quickContext()
	defer cancel()
	t := &ledgerTx{ledger: l, ctx: ctx, shortcut: assumed}
	if t.conn, err = l.store.pools[0].Conn(t.ctx); err != nil {
		return err
	}
	defer func() { _ = t.conn.Close() }() // it only goes back to the pool
	if assumed == nil {
		if err = t.exec(begin); err == nil && l.store.postgres {
			err = t.exec(boundLockWaits)
		}
		if err != nil {
			return err
		}
	}
	defer func() {
		// In a caller's goroutine net/http would swallow a panic, and the queue would wait for ever.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if err != nil {
			t.abandon()
		}
	}()
	if err = work(t); err != nil || t.shortcut != nil {
		return err
	}
	return cmp.Or(t.exec(commit), t.sendQueued())
}

// abandon lets no connection back into the pool that may still be in the transaction.
func (t *ledgerTx) abandon() {
	t.queued = pgx.Batch{}
	t.shortcut = nil
	t.broken = nil
	// SQLite fails to roll back only where no transaction is open.
	if cmp.Or(t.exec(rollback), t.sendQueued()) != nil && t.ledger.store.postgres {
		_ = t.conn.Raw(func(any) error { return driver.ErrBadConn }) // which closes it
	}
}

func (t *ledgerTx) exec(which statement, args ...any) error {
	if err := t.leaveShortcut(); err != nil {
		return err
	}
	if t.ledger.store.postgres {
		t.queued.Queue(t.ledger.statements[which], args...)
		return nil
	}
	_, err := t.conn.ExecContext(t.ctx, t.ledger.statements[which], args...)
	return err
}

func (t *ledgerTx) sendQueued() error {
	if t.queued.Len() == 0 {
		return nil
	}
	defer func() { t.queued = pgx.Batch{} }()
	return t.conn.Raw(func(raw any) error {
		conn, ok := raw.(*stdlib.Conn)
		if !ok {
			return errUnknownDriver
		}
		return conn.Conn().SendBatch(t.ctx, &t.queued).Close()
	})
}

// foundRow is a *sql.Row, or the error that kept its query from running.
type foundRow struct {
	row *sql.Row
	err error
}

func (r foundRow) Scan(into ...any) error {
	if r.err != nil {
		return r.err
	}
	return r.row.Scan(into...)
}

func (t *ledgerTx) row(which statement, args ...any) foundRow {
	if err := t.leaveShortcut(); err != nil {
		return foundRow{err: err}
	}
	if err := t.sendQueued(); err != nil {
		return foundRow{err: err}
	}
	return foundRow{row: t.conn.QueryRowContext(t.ctx, t.ledger.statements[which], args...)}
}
