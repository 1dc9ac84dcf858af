package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

// The benchmark starts its peers as itself, which here is the test binary.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "upstream" || os.Args[1] == "bare") {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestItRunsAndNoticesWrongRepliesAndMissingRecords(t *testing.T) {
	var out strings.Builder
	r := &harness{settings: settings{Rounds: 1, Duration: 100 * time.Millisecond}, ctx: t.Context(), out: &out}
	t.Cleanup(func() {
		if err := r.close(); err != nil {
			t.Error(err)
		}
	})
	if err := (speedCmd{}).Run(r); err != nil || !strings.Contains(out.String(), "Toolgate's hub") {
		t.Fatalf("%v\n%s", err, out.String())
	}
	team, err := r.startWithTeam(longPolicy(9))
	if err != nil {
		t.Fatal(err)
	}
	if err := callOnce(team.relay("denied"), ""); err == nil || !strings.Contains(err.Error(), "wrong reply") {
		t.Errorf("a denial passed for the echo: %v", err)
	}
	if err := team.checkRecords(); err != nil {
		t.Error(err)
	}
	team.calls.Add(1)
	if team.checkRecords() == nil {
		t.Error("a call without a record went unnoticed")
	}

	if _, err := team.gateway.addTeam("default: nonsense"); err == nil {
		t.Fatal("a team was set up with a bad policy")
	}
	listed, err := callAPI[struct{ Agents []struct{} }](team.gateway.teams[1], "GET /agents", "")
	if err != nil || len(listed.Agents) > 0 {
		t.Errorf("the set-up went on after its policy was refused: %+v, %v", listed, err)
	}
}
