package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"toolgate/models/background"
	"toolgate/models/internal/sqldb"
)

// transaction runs the statements of one commit.
type transaction struct {
	ledger *Ledger
	ctx    context.Context
	conn   *sql.Conn
	// queued holds PostgreSQL's statements until a read or the commit, so that they share one round trip.
	queued pgx.Batch
	// answered is set once PostgreSQL has answered on this connection.
	answered bool
	// fastPath is nil once the transaction has begun, and beginErr is why it could not.
	fastPath *fastPath
	beginErr error
	// trimJournal is set when some of the journal's rows may no longer be needed.
	trimJournal bool
}

// errDeadConnection means that the first round trip failed. That one only reads or stores outcomes, so it can be repeated.
var errDeadConnection = errors.New("the connection to the database was lost")

// transact saves the round trip with which the pool would test an idle connection, and tries again if that one was dead.
func (l *Ledger) transact(ctx context.Context, fast *fastPath, work func(*transaction) error) error {
	err := l.transactOnce(sqldb.WithoutPing(ctx), fast, work)
	if errors.Is(err, errDeadConnection) && ctx.Err() == nil {
		return l.transactOnce(sqldb.WithPing(ctx), fast, work)
	}
	return err
}

func (l *Ledger) transactOnce(ctx context.Context, fast *fastPath, work func(*transaction) error) error {
	conn, err := l.db.WritePool.Conn(ctx)
	if err != nil {
		return fmt.Errorf("waiting for a database connection: %w", err)
	}
	defer func() { _ = conn.Close() }() // it only goes back to the pool
	t := &transaction{ledger: l, ctx: ctx, conn: conn, fastPath: fast}
	if fast == nil {
		if err := t.begin(); err != nil {
			return err
		}
	}
	// In a caller's goroutine net/http would swallow a panic, and the queue would wait forever.
	err = background.Catch(func() error {
		if err := work(t); err != nil {
			return err
		}
		return t.commit()
	})
	if err != nil {
		t.rollback()
	}
	return err
}

func (t *transaction) begin() error {
	if err := t.exec(begin); err != nil {
		return fmt.Errorf("beginning a transaction: %w", err)
	}
	if t.ledger.db.Postgres {
		return t.exec(limitLockWaits)
	}
	return nil
}

func (t *transaction) commit() error {
	if t.fastPath != nil {
		return nil // its one statement has committed itself
	}
	if err := t.execNow(commit); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	return nil
}

// rollback lets no connection back into the pool that may still be in the transaction.
func (t *transaction) rollback() {
	t.queued = pgx.Batch{}
	t.fastPath = nil
	t.beginErr = nil
	// SQLite fails to roll back only where no transaction is open.
	if err := t.execNow(rollback); err != nil && t.ledger.db.Postgres {
		_ = t.conn.Raw(func(any) error { return driver.ErrBadConn }) // which closes it
	}
}

// contextFor lets the deadline interrupt the statements that write many rows. It applies between the others.
func (t *transaction) contextFor(which statement) context.Context {
	switch which {
	case insertOne, insertFew, insertMany, trimJournal:
		return t.ctx
	case rollback:
		return t.ledger.db.ForShortStatement(t.ctx)
	}
	if t.ctx.Err() != nil {
		return t.ctx // which fails the statement before it starts
	}
	return t.ledger.db.ForShortStatement(t.ctx)
}

// exec runs a statement, or on PostgreSQL queues it.
func (t *transaction) exec(which statement, args ...any) error {
	if err := t.leaveFastPath(); err != nil {
		return err
	}
	if t.ledger.db.Postgres {
		t.queued.Queue(t.ledger.statements[which], args...)
		return nil
	}
	_, err := t.conn.ExecContext(t.contextFor(which), t.ledger.statements[which], args...)
	return err
}

func (t *transaction) execNow(which statement) error {
	if err := t.exec(which); err != nil {
		return err
	}
	return t.sendQueued()
}

func (t *transaction) sendQueued() error {
	if t.queued.Len() == 0 {
		return nil
	}
	defer func() { t.queued = pgx.Batch{} }()
	return t.conn.Raw(func(raw any) error {
		conn, ok := raw.(*stdlib.Conn)
		if !ok {
			return sqldb.ErrUnknownDriver
		}
		err := conn.Conn().SendBatch(t.ctx, &t.queued).Close()
		if err != nil && !t.answered && conn.Conn().IsClosed() {
			return fmt.Errorf("%w: %w", errDeadConnection, err)
		}
		t.answered = true
		return err
	})
}

// row is a query that has yet to be scanned. On PostgreSQL it is sent then, with all that is queued.
type row struct {
	// row is SQLite's, and err the error that kept its query from running.
	row *sql.Row
	err error

	tx     *transaction
	queued *pgx.QueuedQuery
}

func (r row) Scan(into ...any) error {
	if r.err != nil {
		return r.err
	}
	if r.queued == nil {
		return r.row.Scan(into...)
	}
	// A missing row must not keep the rest of the batch from being read.
	var scanErr error
	r.queued.QueryRow(func(found pgx.Row) error {
		if scanErr = found.Scan(into...); errors.Is(scanErr, sql.ErrNoRows) {
			return nil
		}
		return scanErr
	})
	if err := r.tx.sendQueued(); err != nil {
		return err
	}
	return scanErr
}

func (t *transaction) queryRow(which statement, args ...any) row {
	if err := t.leaveFastPath(); err != nil {
		return row{err: err}
	}
	return t.queryRowOnFastPath(which, args...)
}

// queryRowOnFastPath begins no transaction for the query, so its answer may be out of date at the commit.
func (t *transaction) queryRowOnFastPath(which statement, args ...any) row {
	if t.ledger.db.Postgres {
		return row{tx: t, queued: t.queued.Queue(t.ledger.statements[which], args...)}
	}
	return row{row: t.conn.QueryRowContext(t.contextFor(which), t.ledger.statements[which], args...)}
}
