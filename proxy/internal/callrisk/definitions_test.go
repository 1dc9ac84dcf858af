package callrisk

import (
	"fmt"
	"slices"
	"testing"

	"toolgate/proxy/risk"
)

func TestAShortDefinitionShowsItsProgram(t *testing.T) {
	const query, command = "SELECT id FROM users", "git status"
	for _, c := range []struct{ name, description, argument, text string }{
		{"db_exec", "Runs a statement against the database.", "stmt", query},
		{"execute_query", "Execute a query on the database", "query", query},
		{"mysql_query", "Run any MySQL query", "q", query},
		{"run_sql_script", "Runs a SQL script", "script", query},
		{"pg_execute", "Execute a statement", "text", query},
		{"runSql", "Runs SQL and commits the transaction.", "sqlText", query},
		{"sh", "Runs sh -c", "script", command},
		{"run_command", "Run a command on the server", "command", command},
		{"run_bash", "Runs bash", "code", command},
		{"execute_command", "Execute a CLI command on the system.", "command", command},
	} {
		wantCategories(t, define(c.name, c.description, c.argument), example{fmt.Sprintf("{%q:%q}", c.argument, c.text), risk.Read, ""})
	}
	wantCategories(t, define("sqlite_execute", "Execute a statement on a SQLite file", "sql", "db_path", "output_path"),
		example{`{"sql":"SELECT 1","db_path":"shop.db"}`, risk.Read, ""},
		example{`{"sql":"SELECT 1","output_path":"shop.db"}`, risk.Execute, "another argument"})
}

func TestAQueryInAnUnnamedLanguageOnlyRaises(t *testing.T) {
	for _, tool := range []Tool{
		define("query", "", "query"),
		define("db_query", "Query the database", "query"),
		define("read_query", "Read data", "query"),
	} {
		wantCategories(t, tool,
			example{`{"query":"DROP TABLE users"}`, risk.Destructive, "DROP"},
			example{`{"query":"UPDATE users SET name = 'a' WHERE id = 1"}`, risk.Write, "UPDATE"},
			example{`{"query":"how do I delete or update a user"}`, risk.Read, ""})
	}
	wantCategories(t, define("execute_query", "Execute a query", "query"), example{`{"query":"SELECT 1"}`, risk.Execute, ""})
	wantCategories(t, define("run_script", "Run a script in the PostgreSQL container", "script"),
		example{`{"script":"SELECT 1 AS \"$(reboot)\""}`, risk.Execute, ""})
}

func TestAValueThatOnlySoundsLikeAReadLowersNothing(t *testing.T) {
	for args, tool := range map[string]Tool{
		`{"operation":"read"}`: define("acl", "Grant a user access to an operation", "operation=read|write|delete"),
		`{"action":"fetch"}`:   define("git_remote", "Remotes", "action=list|fetch|pull|push"),
	} {
		if got := Classify(tool, []byte(args), ""); got.Category == risk.Read {
			t.Errorf("%s %s reads: %s", tool.Name, args, got.Evidence)
		}
	}
	wantCategories(t, define("container", "Control containers", "command=logs|stop|rm"), example{`{"command":"logs"}`, risk.Read, ""})
}

func TestAnUndescribedMethodCounts(t *testing.T) {
	wantCategories(t, define("fetch", "Fetch a URL", "url", "method"),
		example{`{"url":"https://example.com"}`, risk.Read, ""},
		example{`{"url":"https://example.com","method":"DELETE"}`, risk.Destructive, "DELETE"})
}

func TestChoosingHowToMergeIsNoMerge(t *testing.T) {
	tool := define("update_project", "Update project settings such as the default branch.", "merge_method=merge|rebase_merge|ff")
	if got := Classify(tool, []byte(`{"merge_method":"merge"}`), ""); slices.Contains(got.Signals, risk.SignalMerges) {
		t.Errorf("got the signals %v", got.Signals)
	}
}

func TestEmulatingMediaIsOrdinaryBrowsing(t *testing.T) {
	wantCategories(t, define("browser_emulate_media", "Emulate CSS media features for the page.", "forcedColors=active|none"),
		example{`{"forcedColors":"active"}`, risk.Write, "browser"})
}

func TestAWriteToGitsOwnFilesCanRunCode(t *testing.T) {
	wantCategories(t, define("edit_file", "Make line-based edits to a text file.", "path"),
		example{`{"path":"/srv/shop/.git/config"}`, risk.Execute, "git's hooks"},
		example{`{"path":"~/.config/./git/config"}`, risk.Execute, "git's hooks"},
		example{`{"path":"/srv/shop/.gitignore"}`, risk.Write, ""})
	wantCategories(t, define("move_file", "Move or rename files.", "source", "destination"),
		example{`{"source":"a.sh","destination":".GIT\\hooks\\pre-commit"}`, risk.Execute, "git's hooks"})
	wantCategories(t, define("files", "File operations", "operation=read|write|delete", "path"),
		example{`{"operation":"read","path":".git/config"}`, risk.Read, ""},
		example{`{"operation":"write","path":".git/config"}`, risk.Execute, "git's hooks"})
}
