package callrisk

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/proxy/risk"
)

// define builds a tool from its name, its description and its arguments. An argument is a name, then
// * if it is required, then =a|b for an enum or :type.
func define(name, description string, arguments ...string) Tool {
	var properties, required []string
	for _, argument := range arguments {
		argument, values, listed := strings.Cut(argument, "=")
		argument, kind, typed := strings.Cut(argument, ":")
		if !typed {
			kind = "string"
		}
		argument, needed := strings.CutSuffix(argument, "*")
		if needed {
			required = append(required, fmt.Sprintf("%q", argument))
		}
		enum := ""
		if listed {
			enum = `,"enum":["` + strings.ReplaceAll(values, "|", `","`) + `"]`
		}
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q%s}`, argument, kind, enum))
	}
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
	a := risk.Classify(risk.Definition{Name: name, Description: description, InputSchema: []byte(schema)})
	return Tool{Name: name, Category: a.Category, Signals: a.SignalNames(), Roles: a.Arguments}
}

type example struct {
	args string
	want risk.Category
	says string
}

func wantCategories(t *testing.T, tool Tool, examples ...example) {
	t.Helper()
	for _, e := range examples {
		got := Classify(tool, []byte(e.args), "")
		if got.Category != e.want || !strings.Contains(got.Evidence, e.says) {
			t.Errorf("%s %.100s: %s (%s), want %s (%s)", tool.Name, e.args, got.Category, got.Evidence, e.want, e.says)
		}
	}
}

func TestSQLDecidesAToolThatOnlyRunsIt(t *testing.T) {
	tool := define("execute_sql", "Execute a SQL query on the PostgreSQL database.", "sql*", "params:array",
		"timeout_ms:integer", "save_to")
	wantCategories(t, tool,
		example{`{"sql":"SELECT id::text FROM orders WHERE id = $1","params":[7],"timeout_ms":50,"save_to":null}`, risk.Read, "SELECT"},
		example{`{"sql":"INSERT INTO orders VALUES (1)"}`, risk.Write, "INSERT"},
		example{`{"sql":"SELECT 1; DELETE FROM orders"}`, risk.Destructive, "statement 2 is DELETE"},
		example{`{"sql":["SELECT 1","DROP TABLE orders"]}`, risk.Destructive, "DROP"},
		example{`{"sql":"SELECT 1","dry_run":true,"SQL":"DROP TABLE orders"}`, risk.Destructive, "DROP"},
		example{`{"sql":"DELETE FROM orders","dry_run":true}`, risk.Destructive, "DELETE"},
		example{`{"SQL":"SELECT 1"}`, risk.Execute, "another letter case"},
		example{`{"sql":"SELEC 1"}`, risk.Execute, "cannot be parsed"},
		example{`{"sql":{"text":"SELECT 1"}}`, risk.Execute, "not text"},
		example{`{"sql":"SELECT 1","save_to":"/tmp/x"}`, risk.Execute, "another argument"},
		example{`{"sql":"SELECT 1","query":"DROP TABLE orders"}`, risk.Execute, "another argument"},
		example{`{"sql":"SELECT '` + strings.Repeat("a", 70_000) + `'"}`, risk.Execute, "longer than"},
		example{`{}`, risk.Execute, "missing"},
		example{``, risk.Execute, "missing"},
	)
}

func TestAProgramRaisesWhereItCannotLower(t *testing.T) {
	wantCategories(t, define("query", "Run a read-only SQL query", "sql"),
		example{`{"sql":"SELECT 1"}`, risk.Read, ""},
		example{`{"sql":"COMMIT; DROP TABLE orders"}`, risk.Destructive, "statement 2"},
		example{`{"sql":"COMMIT; DROP TABLE orders; --` + strings.Repeat("a", 70_000) + `"}`, risk.Execute, "longer than"},
	)
	for _, tool := range []Tool{
		define("apply_migration", "Applies a SQL migration to the database.", "query"),
		define("run_query", "Run a SQL query on Snowflake.", "query"),
		define("execute_sql", "Execute a SQL query and email the result to the team.", "query"),
		define("execute_sql", "Execute SQL.", "query", "setup_sql"),
	} {
		if tool.Category == risk.Read {
			t.Fatalf("%s reads anyway", tool.Name)
		}
		wantCategories(t, tool, example{`{"query":"SELECT 1"}`, tool.Category, ""},
			example{`{"query":"DROP TABLE t"}`, risk.Destructive, "DROP"})
	}
	wantCategories(t, define("search_docs", "Search the PostgreSQL manual.", "query"),
		example{`{"query":"DROP TABLE users"}`, risk.Read, ""})
}

func TestACommandLineDecidesAToolThatOnlyRunsIt(t *testing.T) {
	tool := define("run_command", "Run a shell command and return its output.", "command*", "args:array", "cwd", "env:object", "shell")
	wantCategories(t, tool,
		example{`{"command":"grep -rn foo src | head","cwd":"/srv/app","shell":"/bin/bash"}`, risk.Read, ""},
		example{`{"command":"git status && rm -rf build"}`, risk.Destructive, "rm"},
		example{`{"command":"git","args":["push","--force"]}`, risk.Destructive, ""},
		example{`{"command":"git","args":["status"]}`, risk.Read, ""},
		example{`{"command":"ls","args":["; rm -rf build"]}`, risk.Destructive, ""},
		example{`{"command":["sh","-c","rm -rf build"]}`, risk.Destructive, ""},
		example{`{"command":"ls","env":{"LD_PRELOAD":"x.so"}}`, risk.Execute, "another argument"},
		example{`{"command":"ls","shell":"./bash"}`, risk.Execute, "another argument"},
		example{`{"command":"ls","cwd":"/tmp; reboot"}`, risk.Execute, "shell syntax"},
		example{`{"command":"ls 'a"}`, risk.Execute, "be parsed"},
	)
	for _, other := range []Tool{
		define("execute_command", "Execute a Redis command.", "command"),
		define("run_command", "Run a command in PowerShell.", "command"),
		define("write_to_terminal", "Writes text to the active terminal.", "command"),
	} {
		if got := Classify(other, []byte(`{"command":"sort list"}`), ""); got.Category == risk.Read {
			t.Errorf("%+v takes a command for the shell's", other)
		}
	}
}

func TestAnActionDecides(t *testing.T) {
	wantCategories(t, define("manage_labels", "Manage a repository's labels.", "action*=list|create|delete|get_or_create|preview", "name"),
		example{`{"action":"list"}`, risk.Read, "action is list"},
		example{`{"action":"create","name":"bug"}`, risk.Write, "action is create"},
		example{`{"action":"get_or_create"}`, risk.Write, ""},
		example{`{"action":"delete","dry_run":true}`, risk.Destructive, "action is delete"},
		example{`{"action":"preview"}`, risk.Destructive, ""},
		example{`{"action":"LIST"}`, risk.Destructive, "not in the tool's schema"},
		example{`{"action":"list","Action":"create"}`, risk.Destructive, ""},
		example{`{"action":["list",1]}`, risk.Destructive, ""},
		example{`{}`, risk.Destructive, "missing"},
	)
	wantCategories(t, define("delete_files", "Delete files.", "mode*=list|all"), example{`{"mode":"list"}`, risk.Destructive, ""})
	wantCategories(t, define("get_audit_log", "Get the audit log.", "action=create|delete"), example{`{"action":"delete"}`, risk.Read, ""})
	wantCategories(t, define("payments", "Manage payments.", "action*=list|update|refund"),
		example{`{"action":"list"}`, risk.Read, ""},
		example{`{"action":"refund"}`, risk.Financial, ""},
	)
}

func TestAnHTTPMethodCounts(t *testing.T) {
	wantCategories(t, define("http_request", "Send an HTTP request.", "method=GET|POST|DELETE", "url*", "headers:object"),
		example{`{"method":"GET","url":"https://api.example.com/orders?payment_method=card"}`, risk.Read, "GET"},
		example{`{"method":"POST","url":"https://api.example.com/notes"}`, risk.Write, "POST"},
		example{`{"method":"POST","url":"https://api.example.com/notes/7/delete"}`, risk.Destructive, "delete"},
		example{`{"method":"POST","url":"https://api.example.com/v1/refunds"}`, risk.Financial, "refunds"},
		example{`{"method":"DELETE","url":"https://api.example.com/notes/7"}`, risk.Destructive, "DELETE"},
	)
	fetch := define("fetch", "Fetch a URL over HTTP.", "url*", "method", "headers:object")
	wantCategories(t, fetch,
		example{`{"url":"https://example.com"}`, risk.Read, ""},
		example{`{"method":"delete","url":"https://example.com/7"}`, risk.Destructive, "DELETE"},
		example{`{"method":"PURGE","url":"https://example.com/7"}`, risk.Execute, "unknown"},
		example{`{"method":"GET","url":"https://example.com/7","headers":{"X-HTTP-\u004dethod-Override":"DELETE"}}`,
			risk.Execute, "override"},
	)
}

func TestFlagsRaise(t *testing.T) {
	wantCategories(t, define("git_push", "Push commits to a remote.", "branch", "force:boolean"),
		example{`{"branch":"main","force":false}`, risk.Write, ""},
		example{`{"branch":"main","force":true}`, risk.Destructive, "force is on"},
		example{`{"force":"true"}`, risk.Destructive, ""},
		example{`{"Force":1}`, risk.Destructive, ""},
		example{`{"options":{"forceWithLease":true}}`, risk.Destructive, "force_with_lease"},
		example{`{"branch":"+main"}`, risk.Destructive, "forces"},
		example{`{"extra_args":["--force"]}`, risk.Destructive, ""},
		example{`{"properties":{"force":true},"force_refresh":true}`, risk.Write, ""},
		example{`{` + strings.Repeat(`"a":1,`, maxMembers) + `"force":true}`, risk.Execute, "more than"},
	)
	wantCategories(t, define("get_messages", "Get the queue's messages."),
		example{`{"force":true,"truncate":true,"include_deleted":true}`, risk.Read, ""},
		example{`{"delete_after_read":true}`, risk.Destructive, ""},
	)
}

func TestAnOrdinaryBrowserActionIsAWrite(t *testing.T) {
	tool := Tool{Name: "browser_navigate", Category: risk.Execute, Signals: []string{risk.SignalBrowserAction}}
	wantCategories(t, tool,
		example{`{"url":"https://example.com","force":true}`, risk.Write, "browser"},
		example{`{"url":"localhost:3000/login"}`, risk.Write, ""},
		example{`{"url":"javascript:alert(1)"}`, risk.Execute, "not an http"},
		example{`{"url":"javascript:1,alert(document.cookie)"}`, risk.Execute, ""},
		example{`{"url":" JavaScript:alert(1)"}`, risk.Execute, ""},
		example{`{"url":"java\nscript:alert(1)"}`, risk.Execute, ""},
		example{`{"url":"data:text/html,<script>1</script>"}`, risk.Execute, ""},
		example{`{"url":"file:///etc/passwd"}`, risk.Execute, ""},
	)
}

func TestReachingForSecretsIsSignalled(t *testing.T) {
	read := define("read_file", "Read a file.", "path")
	for args, want := range map[string]bool{
		`{"path":"/app/.env"}`: true, `{"paths":["a.go","/home/dev/.ssh/id_rsa"]}`: true, `{"uri":"file:///app/%2eenv"}`: true,
		`{"kind":"Secret"}`: true, `{"path":"/app/.env.example"}`: false, `{"url":"https://example.com/.env"}`: false,
	} {
		if got := Classify(read, []byte(args), ""); slices.Contains(got.Signals, risk.SignalReturnsSecrets) != want {
			t.Errorf("%s has the signals %v", args, got.Signals)
		}
	}
	if got := Classify(define("list_directory", "List a folder.", "path"), []byte(`{"path":"~/.ssh"}`), ""); got.Evidence != "" {
		t.Errorf("a listing is taken for a read of secrets: %+v", got)
	}
}

func TestAnAdminsWord(t *testing.T) {
	tool := define("report", "Produces a report.", "spec:object")
	tool.Category = risk.Execute
	tool.Named = &Named{Path: []string{"spec", "text"}, Language: risk.LanguageSQL, Dialect: "mysql"}
	wantCategories(t, tool, example{"{\"spec\":{\"text\":\"SELECT `id` FROM t\"},\"title\":\"x\"}", risk.Read, ""})
	tool.Overridden = true
	wantCategories(t, tool,
		example{`{"spec":{"text":"SELECT 1"}}`, risk.Execute, "an admin set"},
		example{`{"spec":{"text":"DROP TABLE t"}}`, risk.Destructive, ""},
	)
}

// FuzzClassify checks that no call gets a category below the least that pages show for its tool.
func FuzzClassify(f *testing.F) {
	tools := []Tool{
		define("execute_sql", "Execute SQL.", "sql"), define("run_command", "Run a shell command.", "command", "args:array"),
		define("delete_files", "Delete files.", "mode*=list|all"), define("create_hook", "Create an HTTP hook.", "method", "url"),
		define("send_payment", "Send a payment.", "sql", "action=list|pay"),
	}
	for _, seed := range []string{`{"sql":"SELECT 1"}`, `{"command":["ls"],"args":["-l"]}`, `{"mode":"list"}`,
		`{"method":"GET","action":"list"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, args string) {
		if !jsontext.Value(args).IsValid() {
			t.Skip()
		}
		for _, tool := range tools {
			if got := Classify(tool, []byte(args), ""); tool.Usual()[0].Exceeds(got.Category) {
				t.Errorf("%s %s is %s, below %v", tool.Name, args, got.Category, tool.Usual())
			}
		}
	})
}
