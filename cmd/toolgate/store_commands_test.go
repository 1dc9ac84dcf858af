package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

// run returns all that a command prints, and expects it to succeed or to fail.
func run(t *testing.T, succeeds bool, args ...string) string {
	t.Helper()
	output, err := command(t, args...).CombinedOutput()
	if (err == nil) != succeeds {
		t.Fatalf("toolgate %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// install has a sealed credential, a spent limit, a held call and signed checkpoints.
type install struct {
	team
	agent agentKeys
}

func newInstall(t *testing.T, args ...string) install {
	args = append(args, "--approval-hold", "0s")
	owner := start(t, args...).signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", newNotesServer(t).spec())
	owner.api(
		http.StatusOK,
		"PUT /servers/notes/policy",
		"default: require_approval\ntools:\n  search_notes: {action: allow}\n"+
			"  list_notes: {action: allow, rate_limit: {max: 1, window: day, per: agent}}",
	)
	made := install{owner, owner.newAgent("Laptop")}
	contains(t, made.call("list_notes"), "ran list_notes")
	contains(t, made.call("delete_note"), "Approval pending:")
	made.kill()
	made.instance = start(t, args...)
	eventually(t, "a checkpoint", func() bool { return bytes.Contains(made.export(), []byte(`"kind":"head"`)) })
	return made
}

func (i install) call(tool string) string {
	return callText(i.t.Context(), connect(i.t, i.url+"/mcp/"+i.slug+"/notes", i.agent.Token), tool, `{"title":"held title"}`)
}

func (m team) export() []byte { return m.api(http.StatusOK, "GET /audit/export?format=jsonl", "") }

func (m team) verifyChain() string {
	m.t.Helper()
	file := filepath.Join(m.t.TempDir(), "export.jsonl")
	must(m.t, os.WriteFile(file, m.export(), 0o600))
	return run(m.t, true, "audit", "verify", file)
}

// isWholeIn starts Toolgate with the arguments, and expects all of the install to be there.
func (i install) isWholeIn(args ...string) install {
	i.t.Helper()
	i.instance = start(i.t, append(args, "--approval-hold", "0s")...)
	contains(i.t, i.call("search_notes"), "ran search_notes")
	contains(i.t, i.call("list_notes"), "Policy violation:")
	contains(i.t, string(i.api(http.StatusOK, "GET /approvals?status=pending", "")), "held title")
	contains(i.t, i.verifyChain(), "Checkpoints from before the export cover them")
	return i
}

func TestABackupOfABusyInstallRestores(t *testing.T) {
	data := t.TempDir()
	restored := t.TempDir()
	running := newInstall(t, "--data", data)
	session := connect(t, running.url+"/mcp/"+running.slug+"/notes", running.agent.Token)
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	load.Go(func() {
		for n := 0; n < 5000 && ctx.Err() == nil; n++ {
			callText(t.Context(), session, "search_notes", "{}")
		}
	})
	file := filepath.Join(restored, databaseFile)
	contains(t, run(t, true, "backup", "--data", data, file), "secret.key")
	stop()
	load.Wait()
	contains(t, run(t, false, "backup", "--data", data, file), "never replaces")
	contains(t, run(t, false, "backup", "--data", t.TempDir(), t.TempDir()), "no database")

	contains(t, run(t, false, "backup", "--data", data, filepath.Join(restored, "absent", "copy.db")), "copy.db cannot be written")
	contains(t, run(t, false, "--data", restored), "no secret.key")
	if exists(filepath.Join(restored, keyFileName)) {
		t.Error("a key was made for a database that has one")
	}

	key, err := os.ReadFile(filepath.Join(data, keyFileName))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(restored, keyFileName), key, 0o600))
	running.isWholeIn("--data", restored)
}

func TestCopyDBMovesAnInstallWithItsChain(t *testing.T) {
	data := t.TempDir()
	target := storetest.Postgres(t).DatabaseURL
	running := newInstall(t, "--data", data)
	args := []string{"--data", data, "--database-url", target}
	contains(t, run(t, false, append([]string{"copy-db"}, args...)...), "stop Toolgate first")
	before, _, _ := bytes.Cut(running.export(), []byte(`"kind":"end"`))
	running.kill()
	contains(t, run(t, false, append([]string{"copy-db", "--secret-key", keyOf(1)}, args...)...), "not the one")
	contains(t, run(t, true, append([]string{"copy-db"}, args...)...), "records", "verify")
	contains(t, run(t, false, append([]string{"copy-db"}, args...)...), "use an empty one")
	must(t, os.Remove(filepath.Join(data, databaseFile)))
	running.instance = start(t, args...)
	if after, _, _ := bytes.Cut(running.export(), []byte(`"kind":"end"`)); !bytes.Equal(before, after) {
		t.Errorf("the export changed:\n%s\n%s", before, after)
	}
	running.isWholeIn(args...)
}

func TestCopyDBTakesAnInstallWhoseKeyIsAboutToChange(t *testing.T) {
	data := t.TempDir()
	target := storetest.Postgres(t).DatabaseURL
	old := newInstall(t, "--data", data)
	old.kill()
	run(t, true, "rotate-key", "--data", data)
	run(t, true, "copy-db", "--data", data, "--database-url", target)
	must(t, os.Remove(filepath.Join(data, previousKeyFileName)))
	old.isWholeIn("--data", data, "--database-url", target)
}

func keyOf(fill byte) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{fill}, models.SecretKeyBytes))
}

func TestTheSecretKeyChangesWithNothingLost(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		data := t.TempDir()
		with := func(args ...string) []string {
			return append([]string{"--data", data, "--database-url=" + config.DatabaseURL}, args...)
		}
		old := newInstall(t, with("--secret-key", keyOf(1))...)
		old.kill()
		contains(t, run(t, false, with("--secret-key", keyOf(2), "--previous-secret-key", keyOf(3))...), "not the one")
		old.isWholeIn(with("--secret-key", keyOf(2), "--previous-secret-key", keyOf(1))...).kill()
		contains(t, run(t, false, with("--secret-key", keyOf(1))...), "not the one")
		old.isWholeIn(with("--secret-key", keyOf(2))...)
	})
}

func TestRotateKeyReplacesTheGeneratedOne(t *testing.T) {
	data := t.TempDir()
	old := newInstall(t, "--data", data)
	contains(t, run(t, true, "rotate-key", "--data", data), "Restart Toolgate")
	contains(t, run(t, false, "rotate-key", "--data", data), "left from the last change")
	contains(t, run(t, true, "backup", "--data", data, t.TempDir()), previousKeyFileName)
	old.kill()
	old.isWholeIn("--data", data).kill()
	retired, err := os.ReadFile(filepath.Join(data, previousKeyFileName))
	must(t, err)
	must(t, os.Remove(filepath.Join(data, previousKeyFileName)))
	contains(t, run(t, false, "--data", data, "--secret-key", string(retired)), "not the one")
	old.isWholeIn("--data", data)
}

func TestADatabaseFromANewerToolgateIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		args := storeArgs(config)
		start(t, args...).kill()
		storetest.Exec(t, config, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
		contains(t, run(t, false, args...), "schema version 9999", "run a newer Toolgate")
	})
}
