package storetest

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/internal/record"
)

func connect(t testing.TB, config models.Config) *sql.DB {
	t.Helper()
	driver := "pgx"
	source := config.DatabaseURL
	if source == "" {
		driver = "sqlite"
		source = config.SQLitePath + "?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	Must(t, err)
	return db
}

// Exec changes the database behind the store's back, as an intruder or a fault would.
func Exec(t testing.TB, config models.Config, statement string) {
	t.Helper()
	db := connect(t, config)
	_, err := db.Exec(statement)
	Must(t, err)
	Must(t, db.Close())
}

// FillRecords inserts records into an empty team, spread over the 25 days before
// now. Their hashes are no chain. The first, alone, has "rare" in every filtered field.
func FillRecords(t testing.TB, config models.Config, teamID string, n int, now time.Time) {
	t.Helper()
	pick := func(rare, usual string) string {
		return fmt.Sprintf("CASE WHEN i = 1 THEN '%s' ELSE %s END", rare, usual)
	}
	columns := record.All().Names()
	filled := strings.Join(columns[:slices.Index(columns, "repeats")+1], ", ") // later columns have defaults
	step := 25 * 24 * time.Hour.Microseconds() / int64(n)
	Exec(t, config, fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO records (%s) SELECT '%s', i, %d + i * %d, %s, 'Agent ' || (i %% 20), %s,
		'192.0.2.1', 'client 1.0', 'mcp_' || (i / 100), '1',
		'srv', %s, 'tools/call', %s, %s, %s, '', %s, '', '/categories/read', 7, '', 1,
		'The policy allows this call.', '', %s, '%064d', %s, '',
		1000000 + i %% 97 * 400000, 0 FROM n`, n, filled, teamID, models.At(now)-models.Instant(step*int64(n)), step,
		pick("agt_rare", "'agt_' || (i % 20)"), pick("rare", "'member' || (i % 5) || '@example.com'"), pick("rare", "'server-' || (i % 7)"),
		pick("rare", "'tool_' || (i % 61 * (i % 3))"), pick("financial", "CASE WHEN i % 3 = 0 THEN 'write' ELSE 'read' END"),
		pick(`{"query":"rare"}`, `'{"query":"open orders of customer ' || i || '","limit":25,"fields":["id","status","total"]}'`),
		pick("require_approval", "CASE WHEN i % 29 = 0 THEN 'deny' ELSE 'allow' END"), pick("rare", "''"), 0,
		pick("expired", "CASE WHEN i % 29 = 0 THEN 'blocked' ELSE 'ok' END")))
	Exec(t, config, fmt.Sprintf("UPDATE teams SET last_seq = %d WHERE id = '%s'", n, teamID))
	if config.DatabaseURL != "" {
		Exec(t, config, "ANALYZE records") // as autovacuum would have
	}
}

// Lock keeps every other connection from adding records, until release is called.
func Lock(t testing.TB, config models.Config) (release func()) {
	t.Helper()
	db := connect(t, config)
	statement := "BEGIN; LOCK TABLE records IN EXCLUSIVE MODE"
	if config.DatabaseURL == "" {
		statement = "BEGIN IMMEDIATE"
	}
	conn, err := db.Conn(t.Context())
	Must(t, err)
	_, err = conn.ExecContext(t.Context(), statement)
	Must(t, err)
	release = sync.OnceFunc(func() { Must(t, errors.Join(conn.Close(), db.Close())) })
	t.Cleanup(release)
	return release
}
