package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
)

const (
	defaultConnections = 24
	// postgresConnectTimeout applies unless the URL has a connect_timeout. The driver would wait forever.
	postgresConnectTimeout = 10 * time.Second
)

// OpenPostgres connects to the database at a URL, with a pool of that many connections, or the default for 0.
func OpenPostgres(ctx context.Context, address string, connections int, now func() time.Time) (*DB, error) {
	pool, err := ConnectPostgres(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("--database-url: %w", err)
	}
	orm, _, err := openPool(postgres.New(postgres.Config{Conn: pool}), cmp.Or(connections, defaultConnections))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--database-url: %w", err), pool.Close())
	}
	// Proxies in front of hosted databases cut connections that are older or idler than this.
	pool.SetConnMaxLifetime(10 * time.Minute)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return &DB{Reader: orm, Writer: orm, ReadPool: pool, WritePool: pool, Postgres: true, Now: now, CallTimeout: callTimeout}, nil
}

// ConnectPostgres returns a pool that suits what answers at the address: PostgreSQL itself, or a pooler such as PgBouncer.
func ConnectPostgres(ctx context.Context, address string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, postgresConnectTimeout)
	pooled, err := isPooled(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	// A pooler gives each transaction any of its connections, where a named statement would be missing.
	if pooled && !strings.Contains(address, "default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// A replica that freezes or loses its network must not keep a team's lock from the others.
	releaseLocks := stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = '30s'")
		return err
	})
	return stdlib.OpenDB(*config, releaseLocks, stdlib.OptionShouldPing(shouldPing)), nil
}

type pingKey struct{}

// WithoutPing makes the pool hand out an idle connection untested, to a caller that tries again if it is dead.
func WithoutPing(ctx context.Context) context.Context {
	return context.WithValue(ctx, pingKey{}, false)
}

// WithPing makes the pool test even a connection that has just been used. When one has died, the others often have too.
func WithPing(ctx context.Context) context.Context {
	return context.WithValue(ctx, pingKey{}, true)
}

func shouldPing(ctx context.Context, connection stdlib.ShouldPingParams) bool {
	if ping, chosen := ctx.Value(pingKey{}).(bool); chosen {
		return ping
	}
	return connection.IdleDuration > time.Second
}

// isPooled relies on a pooler making up the process id that it greets a client with.
func isPooled(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	var serving uint32
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&serving)
	pooled := serving != conn.PgConn().PID()
	return pooled, errors.Join(err, conn.Close(ctx))
}
