package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
	"toolgate/web/ops/replay"
)

const (
	allowAll = "default: allow"
	askAll   = "default: require_approval"
	denyAll  = "default: deny"
)

func each(t *testing.T, text string, test func(*fixture)) {
	storetest.Each(t, func(t *testing.T, config models.Config) { test(newFixture(t, config, text)) })
}

func TestEachChangeOfVerdictHasItsEffect(t *testing.T) {
	each(t, "{default: allow, tools: {drop: {action: deny}, pay: {action: require_approval}}}", func(f *fixture) {
		f.call("get", `{}`)
		f.call("drop", `{}`)
		f.call("pay", `{}`)
		f.expect(f.shop, allowAll, "3 calls; allowed [2]; unasked [3]")
		f.expect(f.shop, askAll, "3 calls; held [1]; approvable [2]")
		f.expect(f.shop, denyAll, "3 calls; denied [1]; refused [3]")
		f.expect(f.shop, "{default: deny, mode: observe}", "3 calls; allowed [2]; unasked [3]; observed [1]")
		f.expect(replay.Target{}, "tools: {get: {action: deny}}", "3 calls; denied [1]")
	})
}

func TestAnApprovedCallCountsOnceAndIsChargedOnce(t *testing.T) {
	each(t, askAll, func(f *fixture) {
		held := f.call("pay", `{"n":1}`)
		f.call("pay", `{"n":1}`) // a retry while it waits
		f.write(func(tx *models.TeamTx) error {
			return tx.SettleApproval(held.Record.ApprovalID, true, "approver@example.com", "")
		})
		f.call("pay", `{"n":1}`)
		rejected := f.call("pay", `{"n":2}`)
		f.write(func(tx *models.TeamTx) error {
			return tx.SettleApproval(rejected.Record.ApprovalID, false, "approver@example.com", "")
		})
		f.call("pay", `{"n":2}`)
		f.expect(f.shop, askAll, "2 calls")
		f.expect(f.shop, denyAll, "2 calls; denied [3]; refused [4]")
		f.expect(f.shop, "{default: require_approval, all_tools: {rate_limit: 2/hour}}", "2 calls")
		f.expect(f.shop, "{default: require_approval, all_tools: {rate_limit: 1/hour}}", "2 calls; refused [4]")
	})
}

func TestAHeldRequestThatAPublishSettledCountsOnce(t *testing.T) {
	each(t, askAll, func(f *fixture) {
		same := func(entry *models.Entry) { entry.Record.RequestID = "7" }
		f.call("pay", `{}`, same)
		f.call("mail", `{}`, same)
		f.publish(f.shop.ServerID, models.DefaultPolicy, allowAll)
		f.call("pay", `{}`, same)
		f.clock.Advance(time.Hour)
		f.call("mail", `{}`, same)
		f.expect(f.shop, denyAll, "3 calls; denied [4 3 2]")
	})
}

func TestContinuationsAndOwnRulesAreNoCalls(t *testing.T) {
	each(t, allowAll, func(f *fixture) {
		f.call("get", `{}`)
		f.write(func(tx *models.TeamTx) error {
			return tx.PutMark(models.Mark{Kind: models.ContinuationMark, Name: "next"}, time.Hour)
		})
		f.call("get", `{}`, func(entry *models.Entry) { entry.Continuation = "next" })
		for _, rule := range []string{"malformed", models.FloodRule, "paused"} {
			f.call("get", `{"half`, func(entry *models.Entry) { entry.Record.Rule = rule })
		}
		f.expect(f.shop, "{default: allow, all_tools: {rate_limit: 1/hour}}", "1 calls")
	})
}

func TestWhatARecordLacksIsUnknown(t *testing.T) {
	each(t, allowAll, func(f *fixture) {
		f.call("mail", `{"to":"a@example.com"}`)
		f.call("mail", `{"to":"a@example.com"}`, cut)
		f.call("mail", `{"to":"[masked]@example.com"}`)
		f.call("mail", `{"to":"a@example.com","key":"[masked]"}`)
		for _, uri := range []string{"file:///a", "file:///[masked]", "file:///" + strings.Repeat("a", 3000)} {
			f.call(uri, "", func(entry *models.Entry) { entry.Record.Method = wire.ReadResource })
		}
		f.expect(f.shop, allowAll, "7 calls")
		f.expect(f.shop, `{default: allow, tools: {mail: {when: [{if: 'args.to == "x"', action: deny}]}},
			resources: {when: [{if: 'uri.endsWith(".key")', action: deny}]}}`, "7 calls; unknown [7 6 3 2]")
	})
}

func TestDoubtSpreadsThroughLimits(t *testing.T) {
	each(t, allowAll, func(f *fixture) {
		f.call("pay", `{"n":1}`, cut)
		f.call("pay", `{"n":1}`)
		f.call("pay", `{"n":1}`)
		f.clock.Advance(2 * time.Hour)
		f.call("pay", `{"n":1}`)
		f.expect(f.shop, "tools: {pay: {budget: {sum: args.n, max: 9, window: hour}}}", "4 calls; unknown [3 2 1]")
		f.expect(f.shop, "tools: {pay: {rate_limit: 2/hour, when: [{if: args.n > 5, action: deny}]}}", "4 calls; unknown [3 1]")
	})
}

func TestLimitsAreSharedAsInTheLedger(t *testing.T) {
	const shared = "all_tools: {rate_limit: {max: %d, window: hour, per: team, counter: both}}"
	each(t, allowAll, func(f *fixture) {
		other := f.addServer("other", fmt.Sprintf(shared, 9))
		f.call("get", `{}`, func(entry *models.Entry) { entry.Record.ServerID = other.ServerID })
		f.call("get", `{}`)
		f.call("get", `{}`, func(entry *models.Entry) { entry.Record.AgentID = "agt_b" })
		f.expect(f.shop, fmt.Sprintf(shared, 2), "2 calls; denied [3]")
		f.expect(f.shop, "all_tools: {rate_limit: {max: 1, window: hour, per: agent}}", "2 calls")
	})
}

func TestANamedPolicyGovernsOnlyWhoHasIt(t *testing.T) {
	each(t, allowAll, func(f *fixture) {
		f.call("get", `{}`)
		f.call("get", `{}`, func(entry *models.Entry) { entry.Record.AgentID = "agt_b" })
		named := f.publish(f.shop.ServerID, "bots", allowAll)
		if !f.expect(named, denyAll, "2 calls; denied [2 1]").Unassigned {
			f.Error("the result does not say that nobody has the policy")
		}
		f.write(func(tx *models.TeamTx) error {
			return tx.AssignPolicy(models.PolicyAssignment{ServerID: named.ServerID, PolicyID: named.PolicyID, AgentID: "agt_b"})
		})
		f.expect(named, denyAll, "1 calls; denied [2]")
		f.expect(f.shop, denyAll, "1 calls; denied [1]")
	})
}

func TestOlderRecordsAndOlderChangesAreToldApart(t *testing.T) {
	each(t, allowAll, func(f *fixture) {
		for _, tool := range []string{"a", "b", "c"} {
			f.call(tool, `{}`)
		}
		f.publish(f.shop.ServerID, models.DefaultPolicy, "tools: {b: {action: deny}}")
		f.shop.MaxRecords = 2
		if result := f.expect(f.shop, denyAll, "2 calls; denied [3]"); !result.Partial {
			f.Errorf("got %+v", result)
		}
		f.expect(f.shop, "{description: same rules, tools: {b: {action: deny}}}", "2 calls")
		const want = "1 call that the current version denies would now run"
		if got := f.expect(f.shop, allowAll, "2 calls; allowed [2]").Groups[0].Headline(); got != want {
			f.Errorf("the headline is %q", got)
		}
	})
}

func TestADraftIsNotBlamedForWhatARecordLacks(t *testing.T) {
	const current = `tools: {mail: {when: [{if: 'args.to == "x"', action: deny}]}}`
	each(t, current, func(f *fixture) {
		f.call("mail", `{"to":"a@example.com"}`, cut)
		f.expect(f.shop, current+"\ndescription: same rules", "1 calls")
		f.expect(f.shop, strings.Replace(current, `"x"`, `"y"`, 1), "1 calls; unknown [1]")
		f.expect(f.shop, denyAll, "1 calls; denied [1]")
	})
}

const busyPolicy = `
default: allow
categories: {other: {rate_limit: {max: %d, window: minute, per: agent}}}
tools:
  "tool_1*": {when: [{if: 'args.path.startsWith("/etc")', action: deny}]}
  tool_2:
    when: [{if: args.amount > 990, action: deny}]
    budget: {sum: args.amount, max: %d, window: hour}
`

func (f *fixture) randomCall(random *rand.Rand) {
	f.clock.Advance(time.Duration(random.IntN(2000)) * time.Millisecond)
	args := fmt.Sprintf(`{"amount":%d,"path":"/srv/%d","note":%q}`, random.IntN(1000), random.Int(), strings.Repeat("word ", 30))
	f.call(fmt.Sprint("tool_", random.IntN(20)), args,
		func(entry *models.Entry) { entry.Record.AgentID = fmt.Sprint("agt_", random.IntN(3)) })
}

func TestThePolicyInForceReplaysToWhatTheLedgerDid(t *testing.T) {
	text := fmt.Sprintf(busyPolicy, 15, 3000)
	each(t, text, func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 400 {
			f.randomCall(random)
		}
		denials, err := f.team().Records(models.RecordFilter{Verdict: "deny", Limit: 400})
		if err != nil || len(denials) < 50 {
			f.Fatalf("the limits denied only %d calls: %v", len(denials), err)
		}
		f.expect(f.shop, text, "400 calls")
	})
}

func TestTheSuggestedPolicyAllowsWhatRanAndNoMore(t *testing.T) {
	each(t, "{default: allow, tools: {tool_3: {action: deny}}}", func(f *fixture) {
		random := rand.New(rand.NewPCG(3, 4))
		for range 300 {
			f.randomCall(random)
		}
		usage, scope, err := replay.Usage(f.team(), f.shop)
		if err != nil || len(usage.Tools) != 19 || scope.Calls >= 300 {
			f.Fatalf("got %d tools from %d calls: %v", len(usage.Tools), scope.Calls, err)
		}
		f.expect(f.shop, policy.Suggest(usage), "300 calls")
	})
}

// BenchmarkRun replays 100,000 records, each charged against a limit and most of them read by a condition.
func BenchmarkRun(b *testing.B) {
	for name, database := range map[string]func(testing.TB) models.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, database(b), fmt.Sprintf(busyPolicy, 1000, 1_000_000))
			const writers = 100
			var group sync.WaitGroup
			for writer := range uint64(writers) {
				group.Go(func() {
					random := rand.New(rand.NewPCG(writer, 0))
					for range replay.MaxRecords / writers {
						f.randomCall(random)
					}
				})
			}
			group.Wait()
			draft := f.compile(fmt.Sprintf(busyPolicy, 20, 50_000))
			for b.Loop() {
				f.ledger.Flush(b.Context(), f.teamID)
				result, err := replay.Run(f.team(), f.shop, draft)
				if err != nil || result.Calls != replay.MaxRecords || len(result.Groups) == 0 {
					b.Fatalf("replayed %d calls: %v", result.Calls, err)
				}
			}
		})
	}
}
