package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

const (
	oneAnHour     = "{default: allow, all_tools: {rate_limit: {max: 1, window: hour, per: agent}}}"
	oneAnHourRule = "/all_tools/rate_limit"
)

func TestALimitIsExactAcrossReplicasAndRestarts(t *testing.T) {
	onBothDatabases(t, []door{relay2026, hub2025}, func(t *testing.T, w *world, c *client) {
		w.publish("{default: allow, all_tools: {rate_limit: {max: 100, window: hour, per: team}}}")
		clients := []*client{c, c.at(w.startReplica())}
		var ran, denied atomic.Int64
		var racers sync.WaitGroup
		for i := range 40 {
			racers.Go(func() {
				for range 25 {
					if got := clients[i%2].call("get_item", `{}`); got.ran() {
						ran.Add(1)
					} else if got.Result.Meta.Decision.Rule == oneAnHourRule {
						denied.Add(1)
					}
				}
			})
		}
		racers.Wait()
		equal(t, "ran and denied", fmt.Sprint(ran.Load(), denied.Load()), "100 900")
		w.restart()
		c.at(w.replica).call("get_item", `{}`).wantDenied(oneAnHourRule)
		w.wantCalls(100)
		records := w.records()
		previous := ""
		equal(t, "records", len(records), 1001)
		for _, record := range records {
			equal(t, "hash", record.Hash, record.ChainHash(previous))
			previous = record.Hash
		}
	})
}

func TestARateLimitTellsTheModelHowLongToWait(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(oneAnHour)
		c.call("get_item", `{}`).wantRan()
		w.clock.Advance(time.Hour - 30*time.Second)
		w.publish(oneAnHour + "\n# published again")
		denied := c.call("get_item", `{}`)
		denied.wantDenied(oneAnHourRule, "1 call", "30 seconds")
		equal(t, "retry_after", denied.Result.Meta.Decision.RetryAfter, 30)
		w.anotherAgent().call("get_item", `{}`).wantRan()
		w.clock.Advance(30 * time.Second)
		c.call("get_item", `{}`).wantRan()
		w.wantCalls(3)
	})
}

func TestARateCountsPerSessionWhereThereIsOne(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish("{default: allow, all_tools: {rate_limit: 1/hour}}")
		c.call("get_item", `{}`).wantRan()
		c.call("get_item", `{}`).wantDenied(oneAnHourRule)
		equal(t, "ran after reconnecting", w.connect(w.token).call("get_item", `{}`).ran(), !c.door.modern)
	})
}

func TestOddAmountsDoNotOpenAFullBudget(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		budget := "{default: allow, tools: {create_item: {budget: {sum: args.amount, max: %d, window: day}}}}"
		w.publish(fmt.Sprintf(budget, 5000))
		c.call("create_item", `{"amount":5000}`).wantRan()
		for _, amount := range []string{"-5000", "0.99", "1e19", `"1"`, "null"} {
			c.call("create_item", `{"amount":`+amount+`}`).wantDenied("/tools/create_item/budget")
		}
		w.publish(fmt.Sprintf(budget, 5001)) // exactly 1 is free only if the counter stood still
		c.call("create_item", `{"amount":1}`).wantRan()
		c.call("create_item", `{"amount":0.01}`).wantDenied("/tools/create_item/budget")
		w.wantCalls(2)
	})
}

func TestAChargeReturnsOnlyIfTheCallNeverLeft(t *testing.T) {
	onBothDatabases(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(oneAnHour)
		w.upstream.On("tools/call", (*upstreamtest.Exchange).Cut)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, `"shop"`)
		c.call("get_item", `{}`).wantDenied(oneAnHourRule)
		w.wantCalls(1)

		w.clock.Advance(time.Hour)
		w.upstream.Stop()
		w.restart() // no connection is left that could take the request
		for range 2 {
			c.at(w.replica).call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "unreachable")
			equal(t, "outcome", w.lastRecord().Outcome, models.NotSent)
		}
	})
}

func TestSizeLimitsNameThemselves(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		padded := func(size int) string { return `{"a":"` + strings.Repeat("é", size/2) + `"}` }
		w.wantRefused(
			c,
			c.callMessage("get_item", padded(100_000)),
			http.StatusRequestEntityTooLarge,
			wire.CodeInvalidRequest,
			"100000 bytes",
		)
		nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
		w.wantRefused(c, c.callMessage("get_item", nested(127)), http.StatusBadRequest, wire.CodeParse, "128 levels")
		c.call("get_item", nested(126)).wantRan()

		large := padded(90_000)
		c.call("get_item", large).wantRan()
		equal(t, "arrived whole", string(w.calls()[1].Params.Arguments) == large, true)
		record := w.lastRecord()
		equal(t, "kept the start", record.Arguments == large[:16<<10], true)
		equal(t, "digest", record.ArgumentsDigest, fmt.Sprintf("%x", sha256.Sum256([]byte(large))))

		for _, asStream := range []bool{false, true} {
			w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
				if asStream {
					x.Write("")
				}
				x.Result(padded(50_000))
			})
			c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "50000 bytes")
		}
	}, func(s *settings) {
		s.RequestBytes = 100_000
		s.MessageBytes = 50_000
	})
}

func TestAServerCannotListMoreToolsThanTheLimit(t *testing.T) {
	through(t, relays, func(t *testing.T, w *world, c *client) {
		w.publish("{default: allow, unreviewed: allow}")
		w.upstream.SetTools(append(stockTools(), upstreamtest.Tool("sixth"), upstreamtest.Tool("seventh"))...)
		listed := c.tools()
		contains(t, listed, "sixth")
		lacks(t, listed, "seventh")
		_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
		contains(t, fmt.Sprint(err), "limit of 6 tools")
	}, func(s *settings) { s.ToolsPerServer = 6 })
}

func TestATeamHasOnlySoManyCallsAndStreamsOpen(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		release := w.stall()
		c.listen()
		c.listen()
		first := c.startCall("get_item", `{}`)
		w.awaitCalls(1)
		second := c.startCall("get_item", `{}`)
		w.awaitCalls(2)
		secondID := c.ids.Load()
		c.call("get_item", `{}`).wantDenied("busy", "2 requests in flight")
		equal(t, "rule", w.lastRecord().Rule, "busy")
		c.request("tools/list", "").wantError(http.StatusTooManyRequests, wire.CodeInternal, "2 requests in flight")
		c.request("subscriptions/listen", "").wantError(http.StatusTooManyRequests, wire.CodeInternal, "2 open streams")
		if !c.door.modern {
			c.cancel(secondID) // a full team can still make room
		}
		release()
		second.finish()
		first.finish().wantRan()
		eventually(t, "room", func() bool { return c.call("get_item", `{}`).ran() })
	}, func(s *settings) {
		s.CallsInFlight = 2
		s.OpenStreams = 2
	})
}

func TestAFloodOfRefusalsSharesOneRecordAMinute(t *testing.T) {
	onBothDatabases(t, []door{relay2025, hub2026}, func(t *testing.T, w *world, c *client) {
		for range 10 {
			c.call("get_secret", `{}`).wantDenied("/hide/0")
			equal(t, "status", c.post("{").status, http.StatusBadRequest)
		}
		c.call("get_item", `{}`).wantRan()
		w.anotherAgent().call("get_secret", `{}`)
		w.clock.Advance(time.Minute)
		c.call("get_secret", `{}`)
		var rules []string
		for _, record := range w.records() {
			rules = append(rules, fmt.Sprint(record.Rule, "+", record.Repeats))
		}
		equal(t, "records", strings.Join(rules, " "), "/hide/0+0 malformed+0 /hide/0+0 flood+16 /default+0 /hide/0+0 /hide/0+0")
	}, func(s *settings) { s.RefusalsPerMinute = 3 })
}
