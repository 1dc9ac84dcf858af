package clientconfig

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func describe(e Entry) string {
	if e.URL != "" {
		return fmt.Sprint(e.URL, " ", e.Headers, " ", e.Missing)
	}
	return strings.TrimSpace(e.Problem + e.Launch.Text + " " + strings.Join(e.Launch.Variables, ","))
}

func TestEntriesAsPeopleWriteThem(t *testing.T) {
	const remote = `"command":"npx","args":["-y","mcp-remote@latest","https://a.example/mcp","--header","Authorization:${AUTH}"],` +
		`"env":{"AUTH":"Bearer in-env"}`
	for _, test := range []struct{ fields, want string }{
		{`"command":"npx","args":["-y","@scope/server","~/docs","/a b",8080,""]`, `-- npx -y @scope/server ~/docs '/a b' 8080 ''`},
		{`"command":"npx -y server --name \"a b\""`, `-- npx -y server --name 'a b'`},
		{`"command":"C:\\Program Files\\nodejs\\node.exe"`, `-- 'C:\Program Files\nodejs\node.exe'`},
		{
			`"command":"s","cwd":"${workspaceFolder}/x","args":["${userHome}/a b","${env:PORT:-80}"]`,
			`--dir "${PWD:?}"/x -- s "${HOME:?}"'/a b' 80`,
		},
		{
			`"command":"s","env":{"GITHUB_TOKEN":"abc","LEVEL":"debug","N":1,"K":"${input:my-key}"}`,
			`--env GITHUB_TOKEN --env LEVEL=debug --env N=1 --env K="${MY_KEY:?}" -- s GITHUB_TOKEN,MY_KEY`,
		},
		{`"command":"s","env":{"DB":"postgres://app:hunter2hunter2@db/x"}`, `--env DB -- s DB`},
		{
			`"command":"s","args":["--api-key","0123456789","--token=abc","postgres://app:hunter2x9@db/x"]`,
			`-- s --api-key "${API_KEY:?}" --token="${TOKEN:?}" "${SECRET_1:?}" API_KEY,SECRET_1,TOKEN`,
		},
		{`"command":"s","args":["a\nb"]`, errHidden.Error()},
		{`"command":"s","args":"-y"`, "Its args must be a list."},
		{
			`"type":"sse","url":"https://a.example/sse","headers":{"X-Key":"k","Authorization":"Bearer ${env:T}"}`,
			"https://a.example/sse map[X-Key:k] [Authorization]",
		},
		{`"serverUrl":"${BASE:-https://a.example}/mcp"`, "https://a.example/mcp map[] []"},
		{
			`"url":"${BASE}/mcp","headers":{"X-Api-Key":"written-out"}`,
			`--forward "${BASE:?}"/mcp --header 'X-Api-Key: '"${X_API_KEY:?}" BASE,X_API_KEY`,
		},
		{
			`"command":"cmd","args":["/c","npx","mcp-remote","https://a.example/mcp?a=b","3334","--header=X-Key: k=="]`,
			"https://a.example/mcp?a=b map[X-Key:k==] []",
		},
		{remote, "https://a.example/mcp map[] [Authorization]"},
		{`"type":"stdio"`, "It has neither a url nor a command."},
	} {
		config, err := Parse(`{"mcpServers":{"a":{`+test.fields+`}}}`, false)
		if err != nil || describe(config.Entries[0]) != test.want {
			t.Errorf("%s gave %+v, %v; want %s", test.fields, config.Entries, err, test.want)
		}
	}
	if config, _ := Parse(`"a":{`+remote+`}`, true); config.Entries[0].Headers["Authorization"] != "Bearer in-env" {
		t.Errorf("with headers from env: %+v", config.Entries)
	}
}

func TestShortSecretsStayOutOfACommand(t *testing.T) {
	for _, typed := range []string{
		"s --password xyzzy", "s --db-token xyzzy", "MYSQL_PWD=xyzzy s", "DB=postgresql://u:xyzzy@db/x s", "s redis://:xyzzy@db",
		"s --header 'Authorization: Bearer xyzzy'", "s --header 'X-Api-Key: xyzzy'", `HEADERS='{"Authorization": "Bearer xyzzy"}' s`,
		"s 'https://a.example/mcp?key=xyzzy'", "http://u:xyzzy@a.example/mcp",
	} {
		if launch, err := ParseLaunch(typed); err != nil || strings.Contains(launch.Text, "xyzzy") || len(launch.Variables) != 1 {
			t.Errorf("%s gave %+v, %v", typed, launch, err)
		}
	}
	for _, typed := range []string{"s --max-tokens 100", "s --auth none", "s ssh://git@a.example:22/x", "s @scope/server@1"} {
		if launch, err := ParseLaunch(typed); err != nil || launch.Text != "-- "+typed {
			t.Errorf("%s gave %+v, %v", typed, launch, err)
		}
	}
	config, err := Parse(`"a":{"command":"s","env":{"H":"Authorization: Bearer ${T}","DB":"postgres://u:${P}@db"}}`, false)
	if err != nil || strings.Join(config.Entries[0].Launch.Variables, " ") != "P T" {
		t.Errorf("placeholders gave %+v, %v", config, err)
	}
}

func TestACommandThatDependsOnItsFolderSaysSo(t *testing.T) {
	for fields, notes := range map[string]int{
		`"args":["${workspaceFolder}"]`: 1, `"args":["."]`: 1, `"env":{"DB":"./x.db"}`: 1, `"cwd":"."`: 1,
		`"args":["."],"cwd":"/srv"`: 0, `"args":["~/docs"]`: 0,
	} {
		if config, err := Parse(`"a":{"command":"s",`+fields+`}`, false); err != nil || len(config.Entries[0].Notes) != notes {
			t.Errorf("%s gave %+v, %v", fields, config, err)
		}
	}
}

func TestFilesAsPeopleKeepThem(t *testing.T) {
	const entry = `"a": {"command": "s"}`
	for text, client := range map[string]Client{
		"\ufeff{\r\n// mine\r\n\"mcpServers\": {" + entry + ",},\r\n} // end":                          ClaudeDesktop,
		`{"inputs": [], "servers": {/* x */` + entry + `, "_note": "text"}}`:                           VSCode,
		`{"editor.fontSize": 12, "mcp": {"servers": {` + entry + `}}}`:                                 VSCode,
		`{"projects": {"/x": {"mcpServers": {` + entry + `}}, "/y": {"mcpServers": {` + entry + `}}}}`: ClaudeCode,
		`"mcpServers": {` + entry + `},`:                                                               ClaudeDesktop,
		entry:                                                                                          ClaudeDesktop,
		"Add this:\n```json\n{\"mcpServers\": {" + entry + "}}\n```":                                   ClaudeDesktop,
		"{\n\u00a0\u00a0\"mcpServers\": {" + entry + "}}":                                              ClaudeDesktop,
	} {
		config, err := Parse(text, false)
		if err != nil || len(config.Entries) != 1 || describe(config.Entries[0]) != "-- s" || config.Client != client {
			t.Fatalf("%s gave %+v, %v", text, config, err)
		}
		replaced := config.Replace(config.Entries, client.Remote("https://gate.example/mcp/acme", "tga_x"))
		again, err := Parse(replaced, true)
		if err != nil || len(again.Entries) != 1 ||
			describe(again.Entries[0]) != "https://gate.example/mcp/acme map[Authorization:Bearer tga_x] []" {
			t.Errorf("%s became %s: %v", text, replaced, err)
		}
	}
	for text, want := range map[string]string{
		" ":                            "Paste the contents",
		"{\n\"servers\": {hunter2}}":   "at line 2, column 13",
		`{“servers”: {}}`:              "curly quotes",
		`{"theme": "dark"}`:            "No server was found",
		`[]`:                           "No server was found",
		`{"command": "s"}`:             "without its name",
		"[mcp_servers.a]\nx = hunter2": "not valid TOML at line 2",
		strings.Repeat("[", 100_000):   "20000 brackets",
	} {
		if _, err := Parse(text, false); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40s gave %v, want %s", text, err, want)
		}
	}
}

func TestReplaceKeepsAllElse(t *testing.T) {
	config, err := Parse(`{
    "theme": "dark",
    "mcpServers": {
        "gone": {"url": "https://a.example"},
        "toolgate": {"command": "kept", "disabled": true} ,
        "last": {"command": "s", "env": {"TOKEN": "secret"}}
    }
}`, false)
	if err != nil {
		t.Fatal(err)
	}
	got := config.Replace([]Entry{config.Entries[0], config.Entries[2]}, config.Client.Remote("https://gate.example", "t"))
	want := `{
    "theme": "dark",
    "mcpServers": {
        "toolgate-2": {
          "url": "https://gate.example",
          "headers": {
            "Authorization": "Bearer t"
          }
        },
        "toolgate": {"command": "kept", "disabled": true} ` + `
    }
}`
	if got != want || !json.Valid([]byte(got)) {
		t.Errorf("got %s", got)
	}
}

func TestTypedCommands(t *testing.T) {
	for typed, want := range map[string]string{
		"$ npx -y server \\\n  ~/docs a\\ b":    `-- npx -y server ~/docs 'a b'`,
		`MODE=fast API_KEY=abc s "$DIR/x" '$Y'`: `--env MODE=fast --env API_KEY -- s "${DIR:?}"/x '$Y'`,
		`node C:\tools\server.js`:               `-- node 'C:\tools\server.js'`,
		"http://10.0.0.5:3000/mcp?a=1&b=2":      `--forward 'http://10.0.0.5:3000/mcp?a=1&b=2'`,
		"a; b":                                  "Give one command",
		`a "$(b)"`:                              "Give one command",
		`a "b`:                                  "not closed",
		"A=1":                                   "names no program",
		"a \u202eb":                             "invisible character",
	} {
		if launch, err := ParseLaunch(typed); launch.Text != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %s, %v; want %s", typed, launch.Text, err, want)
		}
	}
}

func TestAShellReadsAQuotedWordAsItself(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no POSIX shell")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.SampledFrom([]rune("a =~'\"\\$`(){}[]*?!#&|;<>é-")), 0, 12, -1).Draw(t, "text")
		if read, err := exec.Command("sh", "-c", "printf '<%s>' "+literal(text).quoted()).
			Output(); err != nil ||
			string(read) != "<"+text+">" {
			t.Fatalf("the shell read %q: %v", read, err)
		}
	})
}
