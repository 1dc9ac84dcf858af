package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	"modernc.org/sqlite"
)

// KeepPrepared starts a statement that a connection should prepare only once, as pgx does for all.
// database/sql can do that only inside a Tx, which costs a commit more than SQLite's own work.
const KeepPrepared = "/* prepared */ "

type sqliteDriverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type preparedStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type preparingConnector struct{ driver.Connector }

type preparingConn struct {
	sqliteDriverConn
	prepared map[string]preparedStatement
}

// ErrUnknownDriver means that a connection lacks a method that its driver is known to have.
var ErrUnknownDriver = errors.New("the database driver is not the expected one")

func openSQLite(dsn string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparingConnector{connector}), nil
}

func (c preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if full, ok := conn.(sqliteDriverConn); ok {
		return &preparingConn{full, map[string]preparedStatement{}}, nil
	}
	return nil, errors.Join(ErrUnknownDriver, conn.Close())
}

// statement returns nil for a query that is not to be kept.
func (c *preparingConn) statement(ctx context.Context, query string) (preparedStatement, error) {
	if !strings.HasPrefix(query, KeepPrepared) {
		return nil, nil
	}
	if kept := c.prepared[query]; kept != nil {
		return kept, nil
	}
	stmt, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if full, ok := stmt.(preparedStatement); ok {
		c.prepared[query] = full
		return full, nil
	}
	return nil, errors.Join(ErrUnknownDriver, stmt.Close())
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	kept, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	if kept != nil {
		return kept.ExecContext(ctx, args)
	}
	return c.sqliteDriverConn.ExecContext(ctx, query, args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	kept, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	if kept != nil {
		return kept.QueryContext(ctx, args)
	}
	return c.sqliteDriverConn.QueryContext(ctx, query, args)
}

func (c *preparingConn) Close() (err error) {
	for _, kept := range c.prepared {
		err = errors.Join(err, kept.Close())
	}
	return errors.Join(err, c.sqliteDriverConn.Close())
}
