package models_test

import (
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

// aDayAhead does something while the clock is a day ahead, and then corrects the clock and sweeps.
func (b *fixture) aDayAhead(work func()) {
	b.clock.Advance(24 * time.Hour)
	work()
	b.clock.Advance(-24 * time.Hour)
	storetest.Must(b.t, b.store.Sweep(b.t.Context()))
}

func TestAnswersAndGrantsLastTheirOwnTimeAfterTheClockIsCorrected(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.aDayAhead(func() {
			b.commit("waiting", asking)
			b.approved("used soon")
			b.approved("used late")
			id := b.commit("rejected", asking).Record.ApprovalID
			b.write(func(tx *models.TeamTx) error { return tx.SettleApproval(id, false, "boss", "") })
		})
		b.want("an approval", b.commit("used soon", asking).Verdict, policy.Allow)
		b.want("a grant", b.commit("used soon", asking).Verdict, policy.Allow)
		b.want("a rejection", b.commit("rejected", asking).Verdict, policy.Deny)
		b.clock.Advance(time.Hour)
		pending, err := b.read().PendingApprovals()
		storetest.Must(t, err)
		b.want("pending after an hour", pending, 0)
		b.want("an approval and a grant after an hour", b.commit("used late", asking).Verdict, policy.RequireApproval)
		b.want("a rejection after an hour", b.commit("rejected", asking).Verdict, policy.RequireApproval)
	})
}

func TestTheDataFlowGuardEndsAWindowAfterTheClockIsCorrected(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		b.aDayAhead(func() {
			reading := b.entry("a", allowing)
			reading.Flow.Role = policy.FlowRole{Outside: true, Private: true}
			b.commitEntry(reading)
		})
		for _, want := range []policy.Verdict{policy.Deny, policy.Allow} {
			sending := b.entry("a", allowing)
			sending.Flow = models.FlowCheck{Guards: []policy.FlowGuard{{Window: time.Hour}}, Unattended: true}
			b.want("verdict", b.commitEntry(sending).Verdict, want)
			b.clock.Advance(time.Hour)
		}
	})
}

func TestPinChecksAndRenewalsGoOnAfterTheClockIsCorrected(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		claim := func() int {
			servers, err := b.store.ClaimStaleServers(t.Context(), time.Hour, 10)
			storetest.Must(t, err)
			return len(servers)
		}
		connection := models.Connection{ServerID: b.server.ID}
		b.aDayAhead(func() {
			b.want("servers to check", claim(), 1)
			b.write(func(tx *models.TeamTx) error { return tx.PutOAuthConnection(&connection, models.Tokens{}) })
			storetest.Must(t, b.read().BackOffConnection(connection, "It is down.", 5*time.Second))
		})
		b.want("servers to check again", claim(), 1)
		connection, err := b.read().Connection(connection.ID)
		storetest.Must(t, err)
		b.want("the connection may be renewed", connection.LeasedUntil.Passed(b.clock.Now()), true)
	})
}

func TestASearchByTimeLooksPastRecordsOfAClockThatWasAhead(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		minuteOfCalls := func(calls int) {
			for range calls {
				b.commit("a", allowing)
			}
			b.ledger.Flush(t.Context(), b.team.ID)
			storetest.Must(t, b.store.SignHeads(t.Context()))
			b.clock.Advance(time.Minute)
		}
		found := func(from, until time.Time) int {
			page, err := b.read().SearchRecords(models.RecordFilter{From: models.At(from), Until: models.At(until), Limit: 50}, time.Hour)
			storetest.Must(t, err)
			return len(page.Records)
		}
		start := b.clock.Now()
		minuteOfCalls(1)
		b.aDayAhead(func() { minuteOfCalls(20) })
		corrected := b.clock.Now()
		b.commit("a", allowing)
		b.want("records before their checkpoint", found(start, corrected.Add(time.Second)), 2)
		minuteOfCalls(2)
		minuteOfCalls(4)
		b.want("records of one minute", found(corrected, corrected.Add(time.Minute)), 3)
		b.want("all but the last minute's", found(start, corrected.Add(time.Minute)), 4)
	})
}
