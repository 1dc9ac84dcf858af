package models_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

const (
	summary     = "Any wording at all"
	quotingText = summary + `: "hunter2" is not a number.`
)

// quoting is an entry whose reason quotes an argument, in words that no code looks for.
func (b *fixture) quoting(verdict policy.Verdict) *models.Entry {
	entry := b.entry("a", allowing)
	entry.Verdict = verdict
	entry.Record.Reason = quotingText
	entry.Record.ReasonValuesAt = len(summary)
	return entry
}

func (b *fixture) commitEntry(entry *models.Entry) models.Receipt {
	b.t.Helper()
	receipt, err := b.ledger.Commit(b.t.Context(), entry)
	storetest.Must(b.t, err)
	return receipt
}

// In observe mode a call is allowed, or asks for approval, under the reason of the rule that failed.
func TestAReasonKeepsNoValueThatTheArgumentsDoNotKeep(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		for _, verdict := range []policy.Verdict{policy.Deny, policy.Allow, policy.RequireApproval} {
			keysOnly := b.quoting(verdict)
			keysOnly.KeysOnly = true
			cut := b.quoting(verdict)
			cut.Record.ArgumentsDigest = "digest"
			for _, entry := range []*models.Entry{keysOnly, cut} {
				b.want("what the agent is told", b.commitEntry(entry).Record.Reason, quotingText)
			}
		}
		previous := ""
		for _, record := range b.records() {
			b.want(
				record.Verdict+", as stored and as shown",
				[]string{record.Reason, record.ReasonWithoutValues()},
				[]string{summary + ".", summary + "."},
			)
			b.want("hash", record.Hash, record.ChainHash(previous))
			previous = record.Hash
		}
		b.want("records", len(b.records()), 6)
	})
}

func TestAStoredReasonCanBeShownWithoutItsValues(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		b.commitEntry(b.quoting(policy.Deny))
		stored := b.records()[0]
		b.want("whole and without values", []string{stored.Reason, stored.ReasonWithoutValues()}, []string{quotingText, summary + "."})
	})
}

func TestAReasonThatALimitReplacesIsNotCut(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		for range 3 {
			entry := b.quoting(policy.Allow)
			entry.Charges = b.entry("a", twiceAnHour).Charges
			b.commitEntry(entry)
		}
		denied := b.records()[2]
		if shown := denied.ReasonWithoutValues(); shown != denied.Reason || !strings.Contains(shown, "rate limit") {
			t.Errorf("%q is shown as %q", denied.Reason, shown)
		}
	})
}

func TestAReasonOfTheFirstReleaseIsStillShownWithoutItsValues(t *testing.T) {
	record := models.Record{Reason: `A budget could not count amount, so the call is denied: "hunter2" is not a number.`}
	if got := record.ReasonWithoutValues(); got != "A budget could not count amount, so the call is denied." {
		t.Errorf("got %q", got)
	}
}

// Only the journal holds a record that cannot be inserted, and a copy is what a crash would leave.
func TestColumnsAddedAfterTheFirstReleaseSurviveACrash(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	storetest.Exec(t, b.config, "CREATE TRIGGER fault BEFORE INSERT ON records BEGIN SELECT RAISE(ROLLBACK, 'full'); END")
	entry := b.quoting(policy.Deny)
	entry.Record.Continuation = true
	b.commitEntry(entry)
	crashed := b.config
	crashed.SQLitePath = filepath.Join(t.TempDir(), "copy.db")
	storetest.Must(t, models.Backup(t.Context(), b.config.SQLitePath, crashed.SQLitePath))
	storetest.Exec(t, crashed, "DROP TRIGGER fault")
	recovered := b.restartedAs(crashed.SQLitePath).records()[0]
	b.want("new columns", []any{recovered.ReasonValuesAt, recovered.Continuation}, []any{len(summary), true})
	b.want("hash", recovered.Hash, recovered.ChainHash(""))
}

func TestAContinuationIsKnownByItsColumnAndNotByItsReason(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.write(func(tx *models.TeamTx) error {
			return tx.PutMark(models.Mark{Kind: models.ContinuationMark, Name: "next"}, time.Hour)
		})
		for _, continuation := range []string{"", "next"} {
			entry := b.entry("a", allowing)
			entry.Record.Rule = "/default"
			entry.Continuation = continuation
			b.commitEntry(entry)
		}
		b.want("records", len(b.records()), 2)
		storetest.Exec(t, b.config, "UPDATE records SET reason = 'Reworded.'")
		calls := 0
		storetest.Must(t, b.read().EachPastCall(models.CallSpan{Through: 2}, func(page []*models.PastCall) error {
			calls += len(page)
			return nil
		}))
		b.want("calls to replay", calls, 1)
	})
}
