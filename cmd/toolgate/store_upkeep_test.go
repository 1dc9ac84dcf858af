package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestALostOrDamagedDatabaseIsNamedAndRepaired(t *testing.T) {
	data := t.TempDir()
	file := filepath.Join(data, databaseFile)
	old := newInstall(t, "--data", data)
	contains(t, run(t, false, "repair", "--data", data), "stop Toolgate first")
	old.stop()
	contains(t, run(t, true, "repair", "--data", data), "sound")
	storetest.Exec(t, models.Config{SQLitePath: file}, "INSERT INTO journal VALUES (9000, x'ffff')")
	contains(t, run(t, false, "--data", data), "toolgate repair")
	contains(t, run(t, true, "repair", "--data", data), "Row 9000", "2 of its 2 bytes", "can start now")
	if !exists(file + ".journal-9000.damaged") {
		t.Error("the damaged row was not kept")
	}
	contains(t, run(t, true, "compact", "--data", data), "shrinks by itself")
	old.isWholeIn("--data", data).stop()

	must(t, os.Truncate(file, 10_000))
	for _, command := range []string{"serve", "repair", "compact"} {
		contains(t, run(t, false, command, "--data", data), file, "is damaged", "restore a backup")
	}
	for _, size := range []int64{1, 0} {
		must(t, os.Truncate(file, size))
		contains(t, run(t, false, "--data", data), "is empty", "restore a backup")
	}
	must(t, os.Remove(file))
	contains(t, start(t, "--data", data).banner, "new, empty install")

	// The log beside it, which has the tables, is not copied.
	copied := t.TempDir()
	storetest.Exec(t, models.Config{SQLitePath: filepath.Join(copied, databaseFile)}, "PRAGMA journal_mode = WAL")
	must(t, os.Link(filepath.Join(data, keyFileName), filepath.Join(copied, keyFileName)))
	contains(t, start(t, "--data", copied).banner, "new, empty install")
}

func TestTwoReplicasKeepALimitBehindPgBouncer(t *testing.T) {
	args := append(storeArgs(storetest.PgBouncer(t)), "--database-connections", "8")
	first := newInstall(t, args...)
	first.api(http.StatusOK, "PUT /servers/notes/policy", "default: allow\nall_tools: {rate_limit: {max: 25, window: day, per: team}}")
	second := first
	second.instance = start(t, args...)
	var ran, denied atomic.Int64
	var calls sync.WaitGroup
	for _, replica := range []install{first, second, first, second} {
		session := connect(t, replica.relayURL("notes"), first.agent.Token)
		calls.Go(func() {
			for range 10 {
				if text := callText(t.Context(), session, "search_notes", "{}"); strings.Contains(text, "ran search_notes") {
					ran.Add(1)
				} else if strings.Contains(text, "rate limit") {
					denied.Add(1)
				}
			}
		})
	}
	calls.Wait()
	if ran.Load() != 25 || denied.Load() != 15 {
		t.Errorf("%d calls ran and %d met the limit, want 25 and 15", ran.Load(), denied.Load())
	}
	second.api(http.StatusOK, "POST /approvals/"+second.pendingApproval()+"/reject", "")
	second.says(http.StatusOK, "GET /audit?tool=search_notes", "", "search_notes")
	second.verifyChain()
	contains(t, run(t, false, append(args, "--database-connections", "1")...), "at least 4")
}

func TestLargeMessagesOverATeamsShareAreRefusedAndOthersPass(t *testing.T) {
	site := start(t, "--max-bytes-in-flight", "3MiB", "--max-request-bytes", "1MiB", "--max-message-bytes", "1MiB", "--approval-hold", "1m")
	large := `{"title":"` + strings.Repeat("word ", 160_000) + `"}`
	join := func(email string) (team, func(tool, arguments string) string) {
		m := site.signUp(email)
		m.api(http.StatusCreated, "POST /servers", newNotesServer(t).spec())
		token := m.newAgent("Laptop").Token
		return m, func(tool, arguments string) string {
			return callText(t.Context(), connect(t, m.relayURL("notes"), token), tool, arguments)
		}
	}
	noisy, call := join("noisy@example.com")
	_, callBeside := join("quiet@example.com")
	held := make(chan string)
	go func() { held <- call("delete_note", large) }()
	id := noisy.pendingApproval()
	contains(t, call("create_note", large), "Too Many Requests")
	noisy.says(http.StatusOK, "GET /audit?limit=1", "", "--max-bytes-in-flight")
	contains(t, call("list_notes", "{}"), "ran list_notes")
	contains(t, callBeside("create_note", large), "ran create_note")
	noisy.api(http.StatusOK, "POST /approvals/"+id+"/approve", "")
	contains(t, <-held, "ran delete_note")
	eventually(t, "the share to be free", func() bool { return strings.Contains(call("create_note", large), "ran create_note") })
}
