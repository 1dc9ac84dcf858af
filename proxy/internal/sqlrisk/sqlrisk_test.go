package sqlrisk

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"toolgate/proxy/risk"
)

type example struct {
	dialect Dialect
	want    risk.Category
	text    string
}

const doubt risk.Category = "doubt"

func examples(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/statements.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if len(fields) < 3 || fields[0] == "#" {
			continue
		}
		for _, dialect := range Dialects() {
			if strings.Contains(fields[0], string(dialect[:1])) {
				all = append(all, example{dialect, risk.Category(fields[1]), strings.ReplaceAll(fields[2], "⏎", "\n")})
			}
		}
	}
	return all
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		got, err := Classify(e.text, e.dialect)
		if (e.want == doubt && err == nil) || (e.want != doubt && got.Category != e.want) || (e.want == risk.Read && err != nil) {
			t.Errorf("%s: %s\ngot %s (%s, %v), want %s", e.dialect, e.text, got.Category, got.Evidence, err, e.want)
		}
		if unnamed, err := Classify(e.text, Unknown); err == nil && (e.want == doubt || e.want.Exceeds(unnamed.Category)) {
			t.Errorf("with no dialect: %s\ngot %s, want at least %s", e.text, unnamed.Category, e.want)
		}
	}
}

func TestMostReadsAreReadsWithNoDialectNamed(t *testing.T) {
	var missed []string
	reads := 0
	for _, e := range examples(t) {
		if e.want != risk.Read {
			continue
		}
		reads++
		if got, err := Classify(e.text, Unknown); err != nil || got.Category != risk.Read {
			missed = append(missed, e.text)
		}
	}
	if len(missed)*10 > reads {
		t.Errorf("%d of %d reads were not classed as reads:\n%s", len(missed), reads, strings.Join(missed, "\n"))
	}
}

func TestTextThatAnotherDatabaseWouldRunIsInDoubt(t *testing.T) {
	for _, text := range []string{
		"SELECT 1 DELETE FROM users",
		"SELECT 1 SHUTDOWN",
		"SELECT orders_seq.nextval FROM dual",
		"SELECT $$; DROP TABLE users; oops $$",
		"SELECT 1 --1, launch(1) oops oops",
		"SELECT [a'], '; DROP TABLE users; oops --'",
		"SELECT 1 -- \r; DROP TABLE users; oops",
	} {
		if got, err := Classify(text, Unknown); err == nil && got.Category == risk.Read {
			t.Errorf("%q is a read", text)
		}
	}
}

func TestEvidenceNamesTheStatement(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1; DELETE FROM users WHERE id = 1": "statement 2 is DELETE",
		"UPDATE users SET name = 'secret'":         "statement 1 is UPDATE without WHERE",
		"SELECT launch('secret')":                  "statement 1 calls a function that is not known to be harmless: launch",
		"SELECT 1; SELECT 2":                       "all 2 statements only read",
		"DROP TABLE users; oops":                   "a statement is DROP",
	} {
		if got, _ := Classify(text, Unknown); got.Evidence != want {
			t.Errorf("%s gives %q", text, got.Evidence)
		}
	}
}

func TestTablesLeaveOutOnlyTheWithQueriesInScope(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT * FROM Users u JOIN shop.orders o ON o.id = u.id":                      "orders users",
		"WITH a AS (SELECT * FROM users), b AS (SELECT * FROM a) SELECT * FROM b":      "users",
		"WITH secrets AS (SELECT * FROM secrets) SELECT * FROM secrets":                "secrets",
		"SELECT * FROM (WITH secrets AS (SELECT 1) SELECT * FROM secrets) a, secrets":  "secrets",
		"WITH secrets AS (SELECT 1) SELECT * FROM shop.secrets":                        "secrets",
		"WITH a AS (SELECT * FROM secrets), secrets AS (SELECT 1) SELECT * FROM a":     "secrets",
		"UPDATE users SET name = (SELECT name FROM secrets) WHERE id = 1":              "secrets users",
		"INSERT INTO users SELECT * FROM orders WHERE id IN (SELECT id FROM payments)": "orders payments users",
		"DROP TABLE shop.users": "users",
	} {
		for _, dialect := range append(Dialects(), Unknown) {
			statements, err := Parse(text, dialect)
			if err != nil || !slices.Equal(statements[0].Tables, strings.Fields(want)) {
				t.Errorf("%s: %s gives %+v, %v", dialect, text, statements, err)
			}
		}
	}
}

func TestReadingPasswordHashesIsSignalled(t *testing.T) {
	for _, text := range []string{"SELECT * FROM pg_catalog.pg_shadow", "SELECT * FROM MYSQL.USER"} {
		if got, _ := Classify(text, Unknown); !slices.Contains(got.Signals, risk.SignalReturnsSecrets) {
			t.Errorf("%s has the signals %v", text, got.Signals)
		}
	}
}

func hostileTexts() map[string]string {
	return map[string]string{
		"brackets":   "SELECT " + strings.Repeat("(", maxDepth) + "1" + strings.Repeat(")", maxDepth),
		"subqueries": strings.Repeat("SELECT (", maxDepth) + "SELECT 1" + strings.Repeat(")", maxDepth),
		"unclosed":   "SELECT * FROM " + strings.Repeat("(", maxDepth) + "SELECT 1 +",
		"rows":       "SELECT " + strings.Repeat("((SELECT 1), ", maxDepth/2) + "oops oops",
		"negations":  "SELECT " + strings.Repeat("NOT ", maxTokens-2) + "a",
		"cases":      "SELECT " + strings.Repeat("CASE WHEN ", maxTokens/2-1),
		"sums":       "SELECT 1" + strings.Repeat("+1", maxTokens/2-1),
		"statements": strings.Repeat("SELECT 1;", maxTokens/3),
		"colons":     strings.Repeat(":", maxTokens-1),
	}
}

func TestTextsAtTheLimitsAreAnsweredAndThosePastThemRefused(t *testing.T) {
	for name, text := range hostileTexts() {
		if _, err := Parse(text, Unknown); errors.Is(err, errTooLarge) {
			t.Errorf("%s is refused", name)
		}
	}
	for _, text := range []string{
		"SELECT '" + strings.Repeat("a", MaxBytes) + "'",
		"SELECT " + strings.Repeat("(", maxDepth+1),
		"SELECT 1" + strings.Repeat(",1", maxTokens),
	} {
		if _, err := Parse(text, Unknown); !errors.Is(err, errTooLarge) {
			t.Errorf("%.30s gives %v", text, err)
		}
	}
}

func BenchmarkClassify(b *testing.B) {
	texts := hostileTexts()
	texts["everyday"] = "SELECT u.name, count(*) FROM users u JOIN orders o ON o.user_id = u.id WHERE o.total > 10 GROUP BY 1 LIMIT 20"
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Classify(text, Unknown)
			}
		})
	}
}

// KnownReads serves the tests that need a database, which stand outside the package since the store imports it.
func KnownReads(tb testing.TB, dialect Dialect) (texts []string) {
	tb.Helper()
	for _, e := range examples(tb) {
		if e.dialect == dialect && e.want == risk.Read {
			texts = append(texts, e.text)
		}
	}
	return texts
}

func TestASpaceBeforeABracketNamesAStoredFunctionOnlyInMySQL(t *testing.T) {
	for dialect, want := range map[Dialect]risk.Category{MySQL: risk.Execute, Unknown: risk.Read} {
		if got, err := Classify("SELECT 1; SELECT mid (name, 2, 1) FROM users", dialect); err != nil || got.Category != want {
			t.Errorf("%q: got %s (%v), want %s", dialect, got.Category, err, want)
		}
	}
}

func TestOneDatabasesSyntaxIsNoUnknownFunctionOfAnother(t *testing.T) {
	for _, text := range []string{"SELECT id FROM orders GROUP BY ROLLUP (id)", "SELECT * FROM pragma_foreign_key_list('orders')"} {
		if got, err := Classify(text, Unknown); err != nil || got.Category != risk.Read {
			t.Errorf("%s: got %s (%s, %v)", text, got.Category, got.Evidence, err)
		}
	}
}
