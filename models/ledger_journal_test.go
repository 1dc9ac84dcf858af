package models_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

// restartedAs returns the fixture that a process would find in a copy of the database.
func (b fixture) restartedAs(path string) *fixture {
	b.config.SQLitePath = path
	b.store = storetest.Open(b.t, b.config)
	var err error
	b.ledger, err = models.NewLedger(
		b.t.Context(),
		b.store,
		models.LedgerLimits{PendingApprovals: 10, RefusalsPerMinute: 1000},
		slog.New(slog.DiscardHandler),
	)
	storetest.Must(b.t, err)
	b.t.Cleanup(b.ledger.Close)
	return &b
}

// The page is as the first release wrote it, and every later one must read it.
func TestAPageLeftByACrashIsFlushedAtStart(t *testing.T) {
	b := newFixture(t, storetest.SQLite(t))
	b.ledger.Close()
	storetest.Exec(
		t,
		b.config,
		`INSERT INTO teams (id, slug, name, mode, config_version, last_seq, last_hash, created)
		VALUES ('t', 't', 't', 'active', 1, 0, '', 1);
		INSERT INTO journal VALUES (900, x'`+
			// A record of the team t: seq 1, time 5, line 3, version 2, then its texts.
			`020274020a0604`+`02610262000000000000000002780000000a616c6c6f7700000000000002680e756e6b6e6f776e00`+
			// Seq 2, whose texts repeat those, but for its hash.
			`020274040a0604`+strings.Repeat(
			"01",
			21,
		)+`02690101`+
			// The first one's outcome, ok after 7 ns; then an entry of a team that was deleted.
			`04027402046f6b000e`+`04027502046f6b000e')`,
	)
	b.team.ID = "t"
	records := b.restartedAs(b.config.SQLitePath).records()
	first := models.Record{
		TeamID:        "t",
		Seq:           1,
		Time:          5,
		RuleLine:      3,
		PolicyVersion: 2,
		AgentID:       "a",
		Agent:         "b",
		Tool:          "x",
		Verdict:       "allow",
		Hash:          "h",
		Outcome:       models.OK,
		Latency:       7,
	}
	second := first
	second.Seq = 2
	second.Hash = "i"
	second.Outcome = models.Unknown
	second.Latency = 0
	if len(records) != 2 || records[0] != first || records[1] != second {
		t.Errorf("got %+v", records)
	}
}

// A copy made at any moment is what a crash at that moment would leave.
func TestRecordsAndChargesAgreeAtEveryMoment(t *testing.T) {
	const limit, limited = 400, "{default: allow, all_tools: {rate_limit: {max: 400, window: hour, per: agent}}}"
	first := newFixture(t, storetest.SQLite(t))
	teams := []*fixture{first, first.forNewTeam("second"), first.forNewTeam("third")}
	var copies []string
	var least [][]int
	passed := make([]int, len(teams))
	for round := range 6 {
		var callers sync.WaitGroup
		for i, b := range teams {
			entry := b.entry("a", limited)
			callers.Go(func() {
				for range 10 * (i + 1) * (round + 1) / 2 {
					receipt, err := b.ledger.Commit(t.Context(), new(*entry))
					b.want("error", err, nil)
					if receipt.Verdict == policy.Allow {
						b.ledger.Finish(receipt, models.Result{Outcome: models.OK, Latency: time.Millisecond})
						passed[i]++
					}
				}
			})
		}
		copies = append(copies, filepath.Join(t.TempDir(), "copy.db"))
		if round > 0 {
			// The journal then also has entries that are flushed already.
			first.ledger.Flush(t.Context(), teams[round%len(teams)].team.ID)
		}
		storetest.Must(t, models.Backup(t.Context(), first.config.SQLitePath, copies[round]))
		callers.Wait()
		least = append(least, append([]int{}, passed...))
	}
	for round, path := range copies {
		restarted := first.restartedAs(path)
		for i, b := range teams {
			restarted.team = b.team
			restarted.server = b.server
			records := restarted.records()
			hash := ""
			for _, record := range records {
				b.want("hash", record.Hash, record.ChainHash(hash))
				hash = record.Hash
			}
			room := 0
			for entry := restarted.entry("a", limited); room <= limit; room++ {
				if receipt, err := restarted.ledger.Commit(t.Context(), new(*entry)); err != nil || receipt.Verdict != policy.Allow {
					break
				}
			}
			if len(records)+room != limit || (round > 0 && len(records) < least[round-1][i]) {
				t.Errorf("copy %d of team %d has %d records and room for %d calls", round, i, len(records), room)
			}
		}
	}
}

func TestAQuotaIsExactRefundedAndNewEachPeriod(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		commit := func(period, text string) models.Receipt {
			entry := b.entry("a", text)
			entry.Quota = &models.Quota{Period: period, Ends: b.clock.Now().Add(time.Hour), Calls: 3, Reason: "The plan is used up."}
			receipt, err := b.ledger.Commit(t.Context(), entry)
			storetest.Must(t, err)
			return receipt
		}
		commit("May", twiceAnHour)
		commit("May", twiceAnHour)
		b.want("past the policy's limit", commit("May", twiceAnHour).Record.Rule, "/all_tools/rate_limit")
		last := commit("May", allowing)
		denied := commit("May", asking)
		b.want("the third", last.Verdict, policy.Allow)
		b.want(
			"the fourth",
			[]any{denied.Verdict, denied.Record.Rule, denied.Record.Reason, denied.RetryAfter, denied.Record.ApprovalID},
			"[deny quota The plan is used up. 1h0m0s ]",
		)
		b.ledger.Finish(last, models.Result{Outcome: models.NotSent})
		b.want(
			"after a refund",
			[]policy.Verdict{commit("May", allowing).Verdict, commit("May", allowing).Verdict, commit("June", allowing).Verdict},
			"[allow deny allow]",
		)
		used, err := b.read().QuotaUsed("May")
		b.want("used", []any{used, err}, "[3 <nil>]")
	})
}

// Calls in quick succession work on what memory holds, which a change in between must not get past.
func TestAChangeBetweenTwoQuickCallsIsSeen(t *testing.T) {
	b := newFixture(t, storetest.SQLite(t))
	other := b.restartedAs(b.config.SQLitePath)
	for round := range 100 {
		entry := b.entry(fmt.Sprint(round), twiceAnHour)
		commit := func(through *fixture) (policy.Verdict, error) {
			receipt, err := through.ledger.Commit(t.Context(), new(*entry))
			return receipt.Verdict, err
		}
		b.want("here", fmt.Sprint(commit(b)), "allow <nil>")
		if round%2 == 0 {
			b.want("in another process", fmt.Sprint(commit(other)), "allow <nil>")
			b.want("here again", fmt.Sprint(commit(b)), "deny <nil>")
		} else {
			other.write(func(tx *models.TeamTx) error { return tx.SetTeamMode(models.Active) })
			_, err := commit(b)
			b.want("after a change", err, models.ErrStale)
		}
	}
	b.want("records", len(b.records()), 200)
}

// SQLite ends a transaction by itself on some faults, and would commit any later statement alone.
func TestAFlushStopsAtAFaultThatEndsItsTransaction(t *testing.T) {
	b := newFixture(t, storetest.SQLite(t))
	storetest.Exec(t, b.config, "CREATE TRIGGER fault BEFORE UPDATE OF last_seq ON teams BEGIN SELECT RAISE(ROLLBACK, 'full'); END")
	b.commit("a", allowing)
	b.want("flushed during the fault", len(b.records()), 0)
	storetest.Exec(t, b.config, "DROP TRIGGER fault")
	b.commit("a", allowing)
	b.want("flushed after it", len(b.records()), 2)
}
