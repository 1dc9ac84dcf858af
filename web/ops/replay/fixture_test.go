package replay_test

import (
	"fmt"
	"log/slog"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
	"toolgate/web/ops/replay"
)

// fixture is a team whose records come from the real ledger.
type fixture struct {
	testing.TB
	store   *models.Store
	ledger  *models.Ledger
	clock   *storetest.Clock
	teamID  string
	version int64
	rules   map[string]policy.Rules // by server id
	shop    replay.Target
}

func newFixture(t testing.TB, config models.Config, text string) *fixture {
	f := &fixture{TB: t, clock: storetest.NewClock(), rules: map[string]policy.Rules{}}
	config.Now = f.clock.Now
	f.store = storetest.Open(t, config)
	team, _, err := f.store.CreateAccount(t.Context(), "owner@example.com", "hash", "Acme", "acme")
	storetest.Must(t, err)
	f.teamID = team.ID
	f.ledger, err = models.NewLedger(t.Context(), f.store, models.LedgerLimits{PendingApprovals: 100, RefusalsPerMinute: 1 << 30},
		slog.New(slog.DiscardHandler))
	storetest.Must(t, err)
	t.Cleanup(f.ledger.Close)
	f.shop = f.addServer("shop", text)
	return f
}

func (f *fixture) team() *models.TeamStore {
	return f.store.Team(f.Context(), f.teamID)
}

func (f *fixture) write(change func(*models.TeamTx) error) {
	f.Helper()
	storetest.Must(f, f.store.Write(f.Context(), f.teamID, change))
	var err error
	f.version, err = f.team().ConfigVersion()
	storetest.Must(f, err)
}

func (f *fixture) addServer(slug, text string) replay.Target {
	server := models.Server{Slug: slug, Name: slug}
	f.write(func(tx *models.TeamTx) error { return tx.CreateServer(&server, models.Endpoint{}) })
	return f.publish(server.ID, models.DefaultPolicy, text)
}

func (f *fixture) publish(serverID, name, text string) replay.Target {
	var published models.Policy
	f.write(func(tx *models.TeamTx) (err error) {
		published, err = tx.PublishPolicy(serverID, name, text, "owner@example.com", "")
		return err
	})
	if name == models.DefaultPolicy {
		f.rules[serverID] = policy.Rules{Policy: f.compile(text)}
	}
	return replay.Target{ServerID: serverID, PolicyID: published.ID}
}

func (f *fixture) compile(text string) *policy.Policy {
	f.Helper()
	compiled, err := policy.Compile(text)
	storetest.Must(f, err)
	return compiled
}

// call decides as the proxy does, after the given changes to the entry's record.
func (f *fixture) call(tool, args string, changes ...func(*models.Entry)) models.Receipt {
	f.Helper()
	entry := &models.Entry{ConfigVersion: f.version, Record: models.Record{TeamID: f.teamID, AgentID: "agt_a", Agent: "a",
		RequestID: models.NewID("req"), ServerID: f.shop.ServerID, Method: wire.CallTool, Tool: tool, Category: "other", Arguments: args}}
	for _, change := range changes {
		change(entry)
	}
	if record := &entry.Record; record.Rule == "" {
		call := replay.CallOf(record.PastCall())
		call.Args = []byte(args)
		call.ArgsUnknown = false
		call.MaskedValue = ""
		d := f.rules[record.ServerID].Decide(call)
		entry.Verdict = d.Verdict
		entry.Charges = d.Charges
		record.Rule = d.Rule
		entry.Ask = &models.Ask{GrantKey: tool, CallKey: tool + args, Arguments: []byte(args)}
	}
	receipt, err := f.ledger.Commit(f.Context(), entry)
	storetest.Must(f, err)
	return receipt
}

func cut(entry *models.Entry) { entry.Record.KeepArguments([]byte(entry.Record.Arguments), 4, false) }

// expect checks a replay, written as "3 calls; denied [3 2]".
func (f *fixture) expect(target replay.Target, draft, want string) replay.Result {
	f.Helper()
	result, err := replay.Run(f.team(), target, f.compile(draft))
	storetest.Must(f, err)
	got := fmt.Sprintf("%d calls", result.Calls)
	for _, group := range result.Groups {
		var seqs []int64
		for _, change := range group.Calls {
			seqs = append(seqs, change.Seq)
		}
		got += fmt.Sprintf("; %s %v", group.Effect, seqs)
	}
	if got != want {
		f.Errorf("replaying %s\n got %s\nwant %s", draft, got, want)
	}
	return result
}
