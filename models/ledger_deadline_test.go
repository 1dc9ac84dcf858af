package models_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

// patience only bounds a test that is failing.
const patience = 20 * time.Second

func withShortDeadline(t *testing.T) *fixture {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	models.SetCallTimeout(b.store, time.Second)
	return b
}

func (b *fixture) wantCommitToTimeOut(entry *models.Entry) {
	b.t.Helper()
	failed := make(chan error, 1)
	go func() {
		_, err := b.ledger.Commit(context.Background(), entry)
		failed <- err
	}()
	select {
	case err := <-failed:
		if !errors.Is(err, context.DeadlineExceeded) {
			b.t.Errorf("the commit ended with %v", err)
		}
	case <-time.After(patience):
		b.t.Error("the commit has no deadline")
	}
}

func TestACommitGivesUpOnAWriterThatIsNeverReleased(t *testing.T) {
	b := withShortDeadline(t)
	entry := b.entry("a", twiceAnHour)
	b.write(func(*models.TeamTx) error {
		b.wantCommitToTimeOut(entry)
		return nil
	})
	b.want("records of the failed call", len(b.records()), 0)
	b.want(
		"calls that fit afterwards",
		[]policy.Verdict{b.commit("a", twiceAnHour).Verdict, b.commit("a", twiceAnHour).Verdict},
		"[allow allow]",
	)
}

func TestACommitGivesUpOnAnInsertThatDoesNotEnd(t *testing.T) {
	b := withShortDeadline(t)
	storetest.Exec(t, b.config, `CREATE TRIGGER slow BEFORE INSERT ON records BEGIN
		SELECT (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000000) SELECT COUNT(*) FROM n); END`)
	b.wantCommitToTimeOut(b.entry("a", asking))
	storetest.Exec(t, b.config, "DROP TRIGGER slow")
	b.commit("a", allowing)
	pending, err := b.read().PendingApprovals()
	b.want("records and requests afterwards", []any{len(b.records()), pending, err}, "[1 0 <nil>]")
}
