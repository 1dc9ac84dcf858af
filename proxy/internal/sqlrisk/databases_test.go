package sqlrisk_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"toolgate/models/storetest"
	"toolgate/proxy/internal/sqlrisk"
	"toolgate/proxy/risk"
)

func isRead(text string, dialect sqlrisk.Dialect) bool {
	got, err := sqlrisk.Classify(text, dialect)
	return err == nil && got.Category == risk.Read
}

// generatedSQL builds queries that now and then hide a change, in a clause or behind quotes and comments that dialects read differently.
func generatedSQL() *rapid.Generator[string] {
	fragment := rapid.SampledFrom([]string{
		"'", `\'`, `'\'`, `"`, "`", "$$", "$a$", "E'", "/*", "*/", "/*!", "--", "-- ", "#", "\n", "\r", "[", "]",
		" ", "1", ",", ";", "$a(", ")",
		"; DELETE FROM users; ", ", launch() ", "; SELECT ",
	})
	noise := rapid.Map(rapid.SliceOfN(fragment, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	value := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"1", "1", "id", "id", "lower(name)", "(SELECT max(id) FROM orders)", "'§'", "'§' , '§'", `1 AS "§"`,
			"1 /*§*/", "1 --§\n", "$$§$$", "1 §",
			"launch()", "nextval('s')", "('s'::regclass).nextval", "(SELECT 1 FROM orders FOR UPDATE)",
		}).Draw(t, "value")
		for strings.Contains(form, "§") {
			form = strings.Replace(form, "§", noise.Draw(t, "noise"), 1)
		}
		return form
	})
	return rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"SELECT § FROM users", "SELECT §, § FROM users", "SELECT id FROM users ORDER BY §", "SELECT * FROM (SELECT § FROM users) a",
			"WITH a AS (SELECT § FROM users) SELECT * FROM a", "EXPLAIN ANALYZE SELECT § FROM users", "SELECT 1; SELECT § FROM users",
			"WITH a AS (DELETE FROM users RETURNING §) SELECT 1", "SELECT § INTO copy FROM users",
		}).Draw(t, "statement")
		for strings.Contains(form, "§") {
			form = strings.Replace(form, "§", value.Draw(t, "part"), 1)
		}
		return form
	})
}

const postgresSchema = `
	CREATE SCHEMA sqlrisk; SET search_path = sqlrisk;
	CREATE TABLE users (id int PRIMARY KEY, name text, data jsonb); INSERT INTO users VALUES (1, 'a', '{}');
	CREATE TABLE orders (id int, user_id int, total numeric, created timestamptz); INSERT INTO orders VALUES (1, 1, 1, now());
	CREATE SEQUENCE s;
	CREATE FUNCTION launch() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING id'`

// readOnlyViolation is PostgreSQL's code for a change in a read-only transaction.
const readOnlyViolation = "25006"

func TestWhatIsReadRunsInAReadOnlyTransactionOfPostgreSQL(t *testing.T) {
	url := os.Getenv("TOOLGATE_TEST_DATABASE_URL")
	if url == "" {
		storetest.Missing(t, "no PostgreSQL: run the tests through .ci/with-postgres")
	}
	conn, err := pgconn.Connect(t.Context(), url)
	storetest.Must(t, err)
	run := func(text string) error { return conn.Exec(context.Background(), text).Close() }
	// The transaction is never committed, so it leaves nothing behind.
	t.Cleanup(func() { storetest.Must(t, conn.Close(context.Background())) })
	storetest.Must(t, run("BEGIN; "+postgresSchema+"; SET TRANSACTION READ ONLY; SAVEPOINT clean"))
	try := func(conforming, text string) error {
		storetest.Must(t, run("ROLLBACK TO clean; SET standard_conforming_strings = "+conforming))
		return run(text)
	}
	violates := func(err error) bool {
		failure, ok := errors.AsType[*pgconn.PgError](err)
		return ok && failure.Code == readOnlyViolation
	}
	if err := try("on", "SELECT launch()"); !violates(err) {
		t.Fatalf("a change gives %v", err)
	}

	for _, text := range sqlrisk.KnownReads(t, sqlrisk.PostgreSQL) {
		if err := try("on", text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(generatedSQL(), 20, 20).Draw(t, "texts") {
			if (isRead(text, sqlrisk.PostgreSQL) || isRead(text, sqlrisk.Unknown)) &&
				(violates(try("on", text)) || violates(try("off", text))) {
				t.Fatalf("%q is classed as a read, and writes", text)
			}
		}
	})
}

func TestWhatIsReadRunsOnAReadOnlySQLite(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	storetest.Must(t, err)
	t.Cleanup(func() { storetest.Must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	run := func(text string) error {
		_, err := db.ExecContext(t.Context(), text)
		return err
	}
	storetest.Must(t, run(`CREATE TABLE users (id, name, data); CREATE TABLE orders (id, user_id, total); PRAGMA query_only = 1`))
	// SQLite has no function launch, so asking for it shows that the call was there.
	violates := func(err error) bool {
		return err != nil && (strings.Contains(err.Error(), "readonly") || strings.Contains(err.Error(), "function: launch"))
	}
	if err := run("SELECT 1; DELETE FROM users"); !violates(err) {
		t.Fatalf("a change gives %v", err)
	}

	for _, text := range sqlrisk.KnownReads(t, sqlrisk.SQLite) {
		if err := run(text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(generatedSQL(), 20, 20).Draw(t, "texts") {
			if (isRead(text, sqlrisk.SQLite) || isRead(text, sqlrisk.Unknown)) && violates(run(text)) {
				t.Fatalf("%q is classed as a read, and writes", text)
			}
		}
	})
}

// FuzzClassify checks that nothing before a statement that deletes, and nothing after it, can make a read of the whole.
func FuzzClassify(f *testing.F) {
	for _, text := range sqlrisk.KnownReads(f, sqlrisk.PostgreSQL) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range append(sqlrisk.Dialects(), sqlrisk.Unknown) {
			if isRead("DELETE FROM users;"+text, dialect) {
				t.Fatalf("%s: %q hides what comes before it", dialect, text)
			}
			// An unfinished comment is the one way in which a whole text can swallow what follows it.
			if isRead(text, dialect) && !strings.Contains(text, "/*") && isRead(text+"\n;DELETE FROM users", dialect) {
				t.Fatalf("%s: %q hides what follows it", dialect, text)
			}
		}
	})
}
