package models_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

// fixture is a team with one server, and a ledger.
type fixture struct {
	t      *testing.T
	config models.Config
	clock  *storetest.Clock
	store  *models.Store
	ledger *models.Ledger
	team   models.Team
	server models.Server
}

func withFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, config models.Config) { test(t, newFixture(t, config)) })
}

func newFixture(t *testing.T, config models.Config) *fixture {
	b := fixture{t: t, config: config, clock: storetest.NewClock()}
	b.config.Now = b.clock.Now
	return b.restartedAs(config.SQLitePath).forNewTeam("acme")
}

func (b fixture) forNewTeam(slug string) *fixture {
	var err error
	b.team, _, err = b.store.CreateAccount(b.t.Context(), slug+"@example.com", "", slug, slug)
	storetest.Must(b.t, err)
	b.server = models.Server{Slug: "shop"}
	b.write(func(tx *models.TeamTx) error { return tx.CreateServer(&b.server, models.Endpoint{}) })
	return &b
}

func (b *fixture) read() *models.TeamStore { return b.store.Team(b.t.Context(), b.team.ID) }

func (b *fixture) write(change func(*models.TeamTx) error) {
	b.t.Helper()
	storetest.Must(b.t, b.store.Write(b.t.Context(), b.team.ID, change))
}

func (b *fixture) want(what string, got, want any) {
	b.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// entry is the decision of a policy on an agent's call.
func (b *fixture) entry(agent, text string) *models.Entry {
	rules, err := policy.Compile(text)
	storetest.Must(b.t, err)
	version, err := b.read().ConfigVersion()
	storetest.Must(b.t, err)
	decision := policy.Rules{Policy: rules}.Decide(policy.Call{Kind: policy.KindTool, Tool: policy.ToolNamed("get", "")})
	return &models.Entry{Verdict: decision.Verdict, Charges: decision.Charges, ConfigVersion: version,
		Record: models.Record{TeamID: b.team.ID, AgentID: agent, ServerID: b.server.ID, Tool: "get"},
		Ask:    &models.Ask{GrantKey: agent, CallKey: agent, Arguments: []byte(`{}`)}}
}

func (b *fixture) commit(agent, text string) models.Receipt {
	b.t.Helper()
	receipt, err := b.ledger.Commit(b.t.Context(), b.entry(agent, text))
	storetest.Must(b.t, err)
	return receipt
}

func (b *fixture) records() []models.Record {
	records, err := b.read().Records(models.RecordFilter{OldestFirst: true, Limit: -1})
	storetest.Must(b.t, err)
	return records
}

const (
	allowing    = "default: allow"
	twiceAnHour = "{default: allow, all_tools: {rate_limit: 2/hour}}"
	asking      = "default: require_approval"
)

func TestEachTeamHasAChainOfItsOwn(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		teams := []*fixture{b, b.forNewTeam("other")}
		var writers sync.WaitGroup
		for i := range 300 {
			entry := teams[i%2].entry("a", allowing)
			entry.Record.Tool = "nul\x00\xff" + strings.Repeat("é", 2000)
			entry.Record.Arguments = "\x00\xff"
			writers.Go(func() {
				if _, err := b.ledger.Commit(t.Context(), entry); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		for _, team := range teams {
			previous := ""
			for i, record := range team.records() {
				b.want("seq and hash", []any{record.Seq, record.Hash}, []any{i + 1, record.ChainHash(previous)})
				previous = record.Hash
			}
			info, err := team.read().Info()
			b.want("head", []any{info.LastSeq, info.LastHash, err}, []any{150, previous, nil})
		}
	})
}

func TestAStaleDecisionLeavesNoTrace(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		stale := b.entry("a", twiceAnHour)
		b.write(func(tx *models.TeamTx) error { return tx.SetTeamMode(models.Paused) })
		_, err := b.ledger.Commit(t.Context(), stale)
		b.want("error and records", []any{err, len(b.records())}, []any{models.ErrStale, 0})
	})
}

func TestAnOutcomeIsFilledInAndRefundedOnce(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		first := b.commit("a", twiceAnHour)
		second := b.commit("a", twiceAnHour)
		for _, outcome := range []models.Outcome{models.UpstreamError, models.NotSent} {
			b.ledger.Finish(first, models.Result{Outcome: outcome})
			b.ledger.Finish(second, models.Result{Outcome: models.NotSent})
		}
		b.want("verdicts", []any{b.commit("a", twiceAnHour).Verdict, b.commit("a", twiceAnHour).Verdict}, "[allow deny]")
		record := b.records()[0]
		b.want("outcome and hash", []any{record.Outcome, record.Hash}, []any{models.UpstreamError, record.ChainHash("")})
	})
}

func TestLimitsAreChargedTogetherOrNotAtAll(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		const both = "{default: allow, all_tools: {rate_limit: [2/hour, 1/minute]}}"
		var verdicts []policy.Verdict
		for range 3 {
			verdicts = append(verdicts, b.commit("a", both).Verdict, b.commit("a", both).Verdict)
			b.clock.Advance(time.Minute)
		}
		b.want("verdicts", verdicts, "[allow deny allow deny deny deny]")
	})
}

func TestAnObservedLimitIsNotedAndDeniesNothing(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		const observed = "{default: allow, mode: observe, all_tools: {rate_limit: 1/hour}}"
		first := b.commit("a", observed)
		second := b.commit("a", observed)
		b.want("observed", []any{first.Record.Observed, second.Record.Observed, second.Verdict}, "[ deny allow]")
	})
}

func TestADamagedCounterFailsOnlyItsOwnCalls(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.commit("damaged", twiceAnHour)
		b.ledger.Flush(t.Context(), b.team.ID)
		storetest.Must(t, models.DamageCounters(b.store))
		var writers sync.WaitGroup
		for i := range 100 {
			agent := []string{"damaged", fmt.Sprint("sound", i)}[i%2]
			entry := b.entry(agent, twiceAnHour)
			writers.Go(func() {
				receipt, err := b.ledger.Commit(t.Context(), entry)
				b.want(agent+" passes", err == nil && receipt.Verdict == policy.Allow, agent != "damaged")
			})
		}
		writers.Wait()
	})
}

func TestClosingStoresWhatIsQueuedAndTakesNoMore(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.ledger.Finish(b.commit("a", allowing), models.Result{Outcome: models.OK})
		b.ledger.Close()
		_, err := b.ledger.Commit(t.Context(), b.entry("a", allowing))
		b.want("error and outcome", []any{err, b.records()[0].Outcome}, "[the ledger is closed ok]")
	})
}

// approved raises an agent's request, approves it and grants one call more.
func (b *fixture) approved(agent string) models.Approval {
	approval, err := b.read().Approval(b.commit(agent, asking).Record.ApprovalID)
	storetest.Must(b.t, err)
	b.write(func(tx *models.TeamTx) error {
		_, err := tx.CreateGrant(approval, 1, time.Hour, "boss")
		return errors.Join(err, tx.SettleApproval(approval.ID, true, "boss", ""))
	})
	return approval
}

func TestNothingIsSpentForAClientThatHasLeft(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.approved("a")
		gone, leave := context.WithCancel(t.Context())
		leave()
		for _, reason := range []string{"Approved by boss.", "Covered by a grant from boss."} {
			_, err := b.ledger.Commit(gone, b.entry("a", asking))
			b.want("error", err, models.ErrGone)
			b.want("reason", b.commit("a", asking).Record.Reason, reason)
		}
		b.want("verdict", b.commit("a", asking).Verdict, policy.RequireApproval)
	})
}

func TestAnApprovalIsSettledOnceAndOnlyByItsTeam(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		settle := func(team *fixture, id string) error {
			return b.store.Write(
				t.Context(),
				team.team.ID,
				func(tx *models.TeamTx) error { return tx.SettleApproval(id, false, "boss", "") },
			)
		}
		settled := b.approved("a").ID
		open := b.commit("b", asking).Record.ApprovalID
		b.want("again", settle(b, settled), models.ErrNotFound)
		b.want("by another team", settle(b.forNewTeam("other"), open), models.ErrNotFound)
		b.clock.Advance(models.PendingLife)
		b.want("too late", settle(b, open), models.ErrNotFound)
	})
}

func TestVoidingTakesWhatOneAgentHasNotSpent(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		for _, agent := range []string{"a", "b"} {
			b.approved(agent)
			b.write(func(tx *models.TeamTx) error {
				return tx.PutMark(models.Mark{Kind: models.ContinuationMark, Name: agent, AgentID: agent}, time.Hour)
			})
		}
		b.write(func(tx *models.TeamTx) error {
			return errors.Join(tx.VoidApprovals("a", "", "Paused."), tx.VoidApprovals("", "another server", "Paused."))
		})
		b.want("verdicts", []any{b.commit("a", asking).Verdict, b.commit("b", asking).Verdict}, "[require_approval allow]")
		marks, _ := b.read().Marks(models.ContinuationMark)
		grants, _ := b.read().Grants()
		b.want("marks and grants", []int{len(marks), len(grants)}, "[1 1]")
	})
}

func TestTheSweepClearsOnlyWhatHasExpired(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		const daily = "{default: allow, all_tools: {rate_limit: 1/day}}"
		old := b.commit("a", asking).Record.ApprovalID
		b.commit("a", daily)
		b.clock.Advance(models.PendingLife)
		b.commit("b", asking)
		storetest.Must(t, b.store.Sweep(t.Context()))
		approval, err := b.read().Approval(old)
		b.want(
			"the old request",
			[]any{approval.Status, len(approval.SealedArguments), b.records()[0].Outcome, err},
			"[expired 0 expired <nil>]",
		)
		pending, _ := b.read().PendingApprovals()
		b.want("pending requests and the limit", []any{pending, b.commit("a", daily).Verdict}, "[1 deny]")
	})
}
