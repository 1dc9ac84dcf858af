//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"toolgate/proxy/clientconfig"
)

// paste runs a command that a page has printed, as a person would in their shell.
func paste(t *testing.T, printed string, env ...string) *connectorRun {
	built := command(t)
	shell := exec.Command("sh", "-c", "exec "+printed)
	shell.Env = append(append(built.Env, "PATH="+filepath.Dir(built.Path)+":"+os.Getenv("PATH")), env...)
	return startConnector(t, shell)
}

func TestAddingAndImportingLocalServersInABrowser(t *testing.T) {
	owner := start(t).signUp("owner@example.com")
	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.press("Add a server")
	b.inspect("add-remote")
	b.press("Local or private")
	b.fill("#name", "Local")
	b.fill("#command", "my-server | tee log")
	b.press("Add it and show")
	b.sees("Give one command")
	b.fill("#command", "API_KEY=typed-secret-value "+clientconfig.Quote(os.Args[0])+` stdio-server 2025 "it's a folder" ~/docs`)
	b.inspect("add-local")
	b.press("Add it and show")
	b.sees("Waiting for the connector", "First export API_KEY")
	b.inspect("connector-waiting")
	running := paste(t, b.text("#connect-command"), "API_KEY=from-the-shell", "HOME=/home/tester")
	b.sees("Connected. Its tools", "reachable")
	b.inspect("connector-connected")
	session := connect(t, owner.relayURL("local"), owner.newAgent("Laptop").Token)
	contains(t, callText(t.Context(), session, "get_setup", "{}"), `["it's a folder" "/home/tester/docs"]`, "API_KEY=from-the-shell")
	running.signal(syscall.SIGTERM)
	b.sees("Its connector is offline", "Last seen")
	b.inspect("connector-away")

	b.open(owner.url + "/t/" + owner.slug + "/servers/new")
	b.press("Import from a client")
	b.fill("#config", `{"servers": {`)
	b.press("Import the servers")
	b.sees("not valid JSON at line")
	b.fill("#config", fmt.Sprintf(`{"servers": {
  // my own
  "mine": {"command": %q, "args": ["stdio-server", "2026", "$(id)"], "env": {"MY_TOKEN": "pasted-secret-value"}},
  "old": {"command": "old-server", "disabled": true},
}}`, os.Args[0]))
	b.inspect("import")
	b.press("Import the servers")
	b.sees("needs connector", "left in the file", "The new configuration")
	b.inspect("imported")
	paste(t, b.text("#command-0"), "MY_TOKEN=from-the-shell")
	owner.awaitHealth("mine", "ok")
	var replaced struct {
		Servers map[string]struct {
			URL     string
			Headers struct{ Authorization string }
		}
	}
	must(t, json.Unmarshal([]byte(b.text("#new-config")), &replaced))
	hub := replaced.Servers["toolgate"]
	contains(
		t,
		callText(t.Context(), connect(t, hub.URL, hub.Headers.Authorization[len("Bearer "):]), "mine__get_setup", "{}"),
		`["$(id)"]`,
		"MY_TOKEN=from-the-shell",
	)
}
