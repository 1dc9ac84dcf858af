package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/pquerna/otp/totp"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestDataOfEveryReleaseWorksAfterAnUpgrade(t *testing.T) {
	forEachRelease(t, func(t *testing.T, folder string) {
		storetest.Each(t, func(t *testing.T, config models.Config) { checkUpgrade(t, config, folder) })
	})
}

// upgrade is today's code, serving a fixture's database.
type upgrade struct {
	fixture
	owner team
	notes *fixtureServer
	now   func() time.Time
}

// checkUpgrade loads a fixture into an empty database. Its steps build on each other.
func checkUpgrade(t *testing.T, config models.Config, folder string) {
	database, facts := fixtureFiles(config, folder)
	u := &upgrade{notes: startFixtureServer(t, "a-new-session")}
	must(t, json.Unmarshal(readFile(t, facts), &u.fixture))
	config.SecretKey = u.SecretKey
	restoreDatabase(t, config, readGzip(t, database))
	storetest.Exec(t, config, olderRatings)

	// The clock goes on from when the fixture was written, so its approval, counters and sessions never expire.
	offset := time.Until(u.Written.Add(2 * time.Minute))
	u.now = func() time.Time { return time.Now().Add(offset) }
	u.owner = team{instance: serveInProcess(t, u.now, fixtureArgs(config)), key: u.APIKey}

	u.checkStoredData(t)
	u.checkLastCallSurvivedTheCrash(t)
	u.checkSignIn(t)
	u.checkSessionsAndCredentials(t)
	u.checkCounter(t)
	u.checkApproval(t)
	u.checkPins(t)
	u.checkChainsAndExports(t)
	u.checkRatings(t)
}

// olderRatings gives a tool a signal that today's classifier does not, in place of one that it does.
const olderRatings = `UPDATE tools SET classifier = 1,
	assessment = REPLACE(assessment, '"private_data"', '"bulk"') WHERE name = 'read_note'`

func (u *upgrade) checkRatings(t *testing.T) {
	type rating struct{ Signals []string }
	type toolList struct {
		Tools []struct {
			rating
			ID, Fingerprint, Review string
			Proposed                *rating
		}
	}
	var found toolList
	eventually(t, "the tool to be reclassified", func() bool {
		found = ask[toolList](u.owner, http.StatusOK, "GET /tools?q=read_note", "")
		return found.Tools[0].Proposed != nil
	})
	tool := found.Tools[0]
	if got := fmt.Sprint(tool.Review, tool.Signals, tool.Proposed.Signals); got != "reviewed[private_data bulk] [private_data]" {
		t.Errorf("its review, signals and proposed signals are %s", got)
	}
	seen := fmt.Sprintf(`{"tools":[{"id":%q,"fingerprint":%q}]}`, tool.ID, tool.Fingerprint)
	u.owner.api(http.StatusNoContent, "POST /review/accept", seen)
	if left := ask[toolList](u.owner, http.StatusOK, "GET /tools?signal=bulk", "").Tools; len(left) > 0 {
		t.Errorf("the old signal outlived the review: %+v", left)
	}
}

func restoreDatabase(t *testing.T, config models.Config, dump []byte) {
	if config.DatabaseURL != "" {
		storetest.Exec(t, config, string(dump))
		return
	}
	must(t, os.WriteFile(config.SQLitePath, dump, 0o600))
	// The constraint fails unless the journal holds a call that the records lack.
	storetest.Exec(t, config, `CREATE TEMP TABLE unflushed (pages CHECK (pages > 0), records CHECK (records = 4));
		INSERT INTO unflushed VALUES ((SELECT count(*) FROM journal WHERE length(page) > 0), (SELECT count(*) FROM records))`)
}

// serveInProcess runs the serve command until the test ends. Unlike the built binary, it can be given a clock.
func serveInProcess(t *testing.T, now func() time.Time, args []string) *instance {
	var parsed commands
	_, err := kong.Must(&parsed).Parse(args)
	must(t, err)
	parsed.Serve.now = now
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	banner, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := parsed.Serve.Run(ctx, &console{Out: stdout, Err: t.Output()}); err != nil {
			t.Error(err)
		}
		_ = stdout.Close()
	}()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		<-ended
	})
	return (&instance{t: t, stdout: banner}).await()
}

func (u *upgrade) checkStoredData(t *testing.T) {
	if len(u.Replies) == 0 {
		t.Fatal("the fixture has no replies")
	}
	for route, reply := range u.Replies {
		var before any
		must(t, json.Unmarshal(reply, &before))
		for _, problem := range lostValues(route, before, ask[any](u.owner, http.StatusOK, route, "")) {
			t.Error(problem)
		}
	}
	if policy := string(u.owner.api(http.StatusOK, "GET /servers/notes/policy", "")); policy != secondPolicy {
		t.Errorf("the policy in force is %q", policy)
	}
}

// lostValues lists what differs between two JSON values, apart from fields that only the second has.
func lostValues(where string, before, after any) []string {
	var problems []string
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			problems = append(problems, lostValues(where+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			return []string{fmt.Sprintf("%s had %d items and has %d", where, len(before), len(items))}
		}
		for i, item := range before {
			problems = append(problems, lostValues(fmt.Sprintf("%s[%d]", where, i), item, items[i])...)
		}
	default:
		if before != after {
			return []string{fmt.Sprintf("%s was %v and is %v", where, before, after)}
		}
	}
	return problems
}

func TestLostValuesAreFound(t *testing.T) {
	const before = `{"list":[{"seq":1}]}`
	for after, want := range map[string]string{
		`{"list":[{"seq":1,"new":2}]}`: "",
		`{"list":[{"seq":2}]}`:         ".list[0].seq was 1 and is 2",
		`{"list":[{}]}`:                ".list[0].seq was 1 and is <nil>",
		`{}`:                           ".list had 1 items and has 0",
	} {
		var values [2]any
		must(t, json.Unmarshal([]byte("["+before+","+after+"]"), &values))
		wantProblem(t, lostValues("", values[0], values[1]), want)
	}
}

func (u *upgrade) checkLastCallSurvivedTheCrash(t *testing.T) {
	contains(t, string(u.owner.api(http.StatusOK, "GET /audit/5", "")), `"tool":"add_note"`, "Just before the crash")
}

func (u *upgrade) checkSignIn(t *testing.T) {
	forms := newFormClient(u.owner.instance)
	challenge := hiddenField(t, forms.submit("/login", url.Values{"email": {fixtureEmail}, "password": {testPassword}}), "challenge")
	code, err := totp.GenerateCode(u.TOTPSecret, u.now())
	must(t, err)
	contains(t, forms.submit("/login/code", url.Values{"challenge": {challenge}, "code": {code}}), `action="/logout"`, "Acme")
}

// The server answers only with the sealed credential, and names the session that each call came in.
func (u *upgrade) checkSessionsAndCredentials(t *testing.T) {
	contains(t, u.Relay.call(u.owner.instance, "read_note", `{}`), "ran read_note in the-old-session")
	contains(t, u.Hub.call(u.owner.instance, "notes__read_note", `{}`), "ran read_note in the-old-session")
}

// Two of the three calls were made before the upgrade. On SQLite the second was charged only in the journal.
func (u *upgrade) checkCounter(t *testing.T) {
	contains(t, u.Relay.call(u.owner.instance, "add_note", `{"title":"Third"}`), "ran add_note")
	contains(t, u.Relay.call(u.owner.instance, "add_note", `{"title":"Fourth"}`), "Policy violation:")
	contains(t, string(u.owner.api(http.StatusOK, "GET /audit?limit=1", "")), `"rule":"/tools/add_note/rate_limit"`)
}

func (u *upgrade) checkApproval(t *testing.T) {
	var pending struct{ Approvals []struct{ ID string } }
	must(t, json.Unmarshal(u.Replies["GET /approvals"], &pending))
	approval := "/approvals/" + pending.Approvals[0].ID
	contains(t, string(u.owner.api(http.StatusOK, "GET "+approval, "")), `"status":"pending"`, heldCall)
	u.owner.api(http.StatusOK, "POST "+approval+"/approve", "{}")
	contains(t, u.Relay.call(u.owner.instance, "delete_note", heldCall), "ran delete_note")
	contains(t, string(u.owner.api(http.StatusOK, "GET "+approval, "")), `"status":"spent"`)
}

func (u *upgrade) checkPins(t *testing.T) {
	u.owner.api(http.StatusOK, "POST /servers/notes/refresh", "")
	contains(t, u.Relay.call(u.owner.instance, "list_notes", `{}`), "ran list_notes")
	u.notes.rewritten.Store(true)
	u.owner.api(http.StatusOK, "POST /servers/notes/refresh", "")
	type tool struct{ Name, Review string }
	for _, listed := range ask[struct{ Tools []tool }](u.owner, http.StatusOK, "GET /servers/notes/tools", "").Tools {
		if (listed.Review == "changed") != (listed.Name == "list_notes") {
			t.Errorf("after list_notes alone changed: %+v", listed)
		}
	}
	contains(t, u.Relay.call(u.owner.instance, "list_notes", `{}`), "Policy violation:")
}

type chainReport struct {
	OK          bool
	First, Last int
	PublicKey   string `json:"public_key"`
}

func (u *upgrade) checkChainsAndExports(t *testing.T) {
	const recordsInExport, recordsNow = 4, 12
	want := chainReport{OK: true, First: 1, Last: recordsNow, PublicKey: u.PublicKey}
	if got := ask[chainReport](u.owner, http.StatusOK, "GET /audit/verify", ""); got != want {
		t.Errorf("the chain of records: got %+v, want %+v", got, want)
	}
	if got := ask[chainReport](u.owner, http.StatusOK, "GET /admin-log/verify", ""); !got.OK || got.Last == 0 {
		t.Errorf("the chain of admin events: %+v", got)
	}
	newExport := string(u.owner.api(http.StatusOK, "GET /audit/export?format=jsonl", ""))
	for records, export := range map[int]string{recordsInExport: u.Export, recordsNow: newExport} {
		var report strings.Builder
		verify := auditVerifyCmd{File: "-", PublicKey: u.PublicKey}
		must(t, verify.Run(&console{In: strings.NewReader(export), Out: &report}))
		contains(t, report.String(), fmt.Sprintf("ok, %d records", records))
	}
}
