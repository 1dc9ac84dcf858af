package models

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const commitTimeout = 15 * time.Second

// ledgerTx runs the prepared statements in one transaction.
type ledgerTx struct {
	ledger *Ledger
	ctx    context.Context
	conn   *sql.Conn
	tx     *sql.Tx
	bound  [statementCount]*sql.Stmt
	// queued holds PostgreSQL's writes until a read or the commit, so that they share one round trip.
	queued pgx.Batch
	// trim is set when some of the journal's rows may no longer be needed.
	trim bool
}

func (l *Ledger) transact(work func(*ledgerTx) error) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	t := &ledgerTx{ledger: l, ctx: ctx}
	if t.conn, err = l.store.pools[0].Conn(ctx); err != nil {
		return err
	}
	defer func() { _ = t.conn.Close() }() // it only goes back to the pool
	if !l.store.postgres {
		// SQLite's driver starts a goroutine for each statement whose context can
		// end, and its busy timeout bounds the wait already.
		t.ctx = context.Background()
	}
	if t.tx, err = t.conn.BeginTx(t.ctx, nil); err != nil {
		return err
	}
	if err = work(t); err == nil {
		err = t.sendQueued()
	}
	if err != nil {
		_ = t.tx.Rollback() // the first error is the one that matters
		return err
	}
	return t.tx.Commit()
}

func (t *ledgerTx) statement(which statement) *sql.Stmt {
	if t.bound[which] == nil {
		t.bound[which] = t.tx.StmtContext(t.ctx, t.ledger.statements[which].stmt)
	}
	return t.bound[which]
}

func (t *ledgerTx) exec(which statement, args ...any) error {
	if t.ledger.store.postgres {
		t.queued.Queue(t.ledger.statements[which].text, args...)
		return nil
	}
	_, err := t.statement(which).ExecContext(t.ctx, args...)
	return err
}

func (t *ledgerTx) sendQueued() error {
	if t.queued.Len() == 0 {
		return nil
	}
	defer func() { t.queued = pgx.Batch{} }()
	return t.conn.Raw(func(driver any) error {
		conn, ok := driver.(*stdlib.Conn)
		if !ok {
			return errors.New("the PostgreSQL driver is not pgx")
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
	if err := t.sendQueued(); err != nil {
		return foundRow{err: err}
	}
	return foundRow{row: t.statement(which).QueryRowContext(t.ctx, args...)}
}
