package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestClassifyReadsAFolderOfSource(t *testing.T) {
	folder := t.TempDir()
	output, _ := command(t, "classify", folder).CombinedOutput()
	contains(t, string(output), "no TypeScript, JavaScript, Python or Go source")

	server := "@mcp.tool()\ndef delete_pool(name: str):\n    'Delete a pool.'\n\nmcp.add_tool(load_plugin())\n"
	must(t, os.WriteFile(filepath.Join(folder, "server.py"), []byte(server), 0o600))
	output, err := command(t, "classify", folder).CombinedOutput()
	must(t, err)
	contains(t, string(output), "delete_pool", "destructive", "server.py:2", "may be incomplete", "server.py:5")
	output, err = command(t, "classify", "--json", folder).Output()
	must(t, err)
	contains(t, string(output), `"file":"server.py","line":2,"description":"Delete a pool."`, `"name":{"type":"string"}`)
}

func TestAPolicyIsTriedAgainstAServersTools(t *testing.T) {
	tools := filepath.Join(t.TempDir(), "tools.json")
	const list = `[{"name":"ask","description":"Run a SQL query.","inputSchema":{"properties":{"statement":{"type":"string"}}}}]`
	must(t, os.WriteFile(tools, []byte(list), 0o600))
	const recommended = "../../proxy/policy/recommended.yaml"
	const drop = `{"statement":"DROP TABLE t"}`
	output, err := command(t, "policy", "eval", recommended, "--tools", tools, "--tool", "ask", "--args", drop).Output()
	must(t, err)
	contains(t, string(output), `"verdict":"require_approval"`, `"category":"destructive"`, `"evidence":"statement 1 is DROP"`)
	output, _ = command(t, "policy", "eval", recommended, "--tools", tools, "--tool", "tell").CombinedOutput()
	contains(t, string(output), `has no tool "tell"`)
}
