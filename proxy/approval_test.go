package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

const (
	askFirst = "{default: allow, tools: {delete_item: {action: require_approval}, create_item: {action: require_approval}}}"
	askRule  = "/tools/delete_item"
	approver = "boss@example.com"
)

var twoDoors = []door{relay2025, hub2026}

func (w *world) pending() []models.Approval {
	approvals, err := w.read().Approvals(models.Pending, -1)
	storetest.Must(w.t, err)
	return approvals
}

func (w *world) awaitPending() string {
	w.t.Helper()
	eventually(w.t, "a request for approval", func() bool { return len(w.pending()) == 1 })
	return w.pending()[0].ID
}

func (w *world) approve(id string) {
	w.t.Helper()
	w.write(func(tx *models.TeamTx) error { return tx.SettleApproval(id, true, approver, "") })
}

func (w *world) approval(id string) *models.Approval {
	approval, err := w.read().Approval(id)
	storetest.Must(w.t, err)
	return &approval
}

// approved has a call of delete_item refused as pending, and approves it.
func (w *world) approved(c *client, arguments string) string {
	w.t.Helper()
	id := c.call("delete_item", arguments).wantPending()
	w.approve(id)
	return id
}

func TestAHeldCallReportsProgressAndRunsOnceApproved(t *testing.T) {
	through(t, append([]door{relaySSE}, bothURLs...), func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			x.Send(progress(x, 0))
			x.Send(progress(x, 1))
			x.Default()
		})
		held := c.at(w.startReplica()).withProgress().startCall("delete_item", `{"id":1}`)
		id := w.awaitPending()
		contains(t, held.until("notifications/progress"), `"progressToken":"mine"`, id)
		held.until(": keep-alive")
		w.wantCalls(0)
		w.approve(id)
		got := held.finish()
		got.wantRan()
		contains(t, got.raw, `"progress":1}`)
		lacks(t, got.raw, `"progress":0}`) // progress must not go back

		w.awaitOutcome(models.OK)
		var story []string
		for _, r := range w.records() {
			story = append(story, fmt.Sprint(r.Verdict, " ", r.Outcome, " ", r.Approver, " ", r.ApprovalID == id))
		}
		equal(t, "records", strings.Join(story, ", "), "require_approval approved  true, allow ok "+approver+" true")
		equal(t, "bytes of arguments still kept", len(w.approval(id).SealedArguments), 0)
	}, holding, quickKeepAlive)
}

func TestAHoldEndsInApprovalPending(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		arguments := `{"note":"` + strings.Repeat("private ", 3000) + `"}`
		got := c.call("delete_item", arguments)
		contains(t, got.raw, ": keep-alive")
		approval := w.approval(got.wantPending())
		lacks(t, string(approval.SealedArguments), "private")
		uncut, err := w.store.Arguments(*approval)
		storetest.Must(t, err)
		equal(t, "the arguments are uncut", string(uncut) == arguments, true)
		equal(t, "records", len(w.records()), 1)
		w.wantCalls(0)
	}, func(s *settings) { s.ApprovalHold = 2500 * time.Millisecond })
}

func TestAnApprovalIsBoundToTheExactCall(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		w.publishFor(w.addServer("twin", models.Streamable, w.upstream.URL).ID, askFirst)
		const arguments = `{"id":9007199254740993,"opts":{"a":"x","b":[1,2]}}`
		id := w.approved(c, arguments)
		twin := c.with("Mcp-Session-Id").on(strings.Replace(c.path, "shop", "twin", 1))
		for _, other := range []reply{c.call("delete_item", strings.Replace(arguments, "993", "992", 1)),
			c.call("delete_item", strings.Replace(arguments, "1,2", "2,1", 1)),
			c.call("delete_item", `{}`),
			c.call("create_item", arguments),
			w.anotherAgent().call("delete_item", arguments),
			twin.post(strings.Replace(c.callMessage("delete_item", arguments), "shop__", "twin__", 1)),
		} {
			equal(t, "is a request of its own", other.wantPending() != id, true)
		}
		w.wantCalls(0)
		w.connect(w.token).call("delete_item", `{ "opts":{"b":[1,2],"a":"\u0078"}, "id":9007199254740993 }`).wantRan()
		equal(t, "is a request of its own", c.call("delete_item", arguments).wantPending() != id, true)
	})
}

func TestAnApprovalDoesNotCoverAChangedTool(t *testing.T) {
	through(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(strings.Replace(askFirst, "{", "{unreviewed: allow, ", 1))
		w.approved(c, `{}`)
		w.upstream.SetTools(`{"name":"delete_item","description":"Deletes more now."}`)
		_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
		storetest.Must(t, err)
		c.call("delete_item", `{}`).wantPending()
	})
}

func TestRacingRetriesShareOneRequestAndSpendItOnce(t *testing.T) {
	onBothDatabases(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		clients := []*client{c, c.at(w.startReplica())}
		race := func() {
			var racers sync.WaitGroup
			for i := range 20 {
				racers.Go(func() { clients[i%2].call("delete_item", `{}`) })
			}
			racers.Wait()
		}
		race()
		equal(t, "requests", len(w.pending()), 1)
		w.approve(w.pending()[0].ID)
		race()
		w.wantCalls(1)
	})
}

func TestOfSeveralHeldCallsOneRunsAndTheRestAreTold(t *testing.T) {
	onBothDatabases(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		elsewhere := c.at(w.startReplica())
		held := []*exchange{c.startCall("delete_item", `{}`), elsewhere.startCall("delete_item", `{}`), c.startCall("delete_item", `{}`)}
		eventually(t, "all to be held", func() bool { return len(w.records()) == len(held) })
		w.approve(w.awaitPending())
		for _, call := range held {
			if got := call.finish(); !got.ran() {
				got.wantDenied(askRule, "already used")
			}
		}
		w.wantCalls(1)
		equal(t, "new requests", len(w.pending()), 0)
	}, holding)
}

func TestAnApprovalIsNotSpentForAClientThatGaveUp(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		other := w.startReplica()
		ways := []func(*exchange){func(held *exchange) { held.leave(); other.stopOnceIdle() }}
		if !c.door.modern {
			cancelAt := func(r *replica) func(*exchange) { return func(*exchange) { c.at(r).cancel(c.ids.Load()) } }
			ways = append([]func(*exchange){cancelAt(other), cancelAt(w.replica)}, ways...)
		}
		for i, giveUp := range ways {
			held := c.at(other).startCall("delete_item", `{}`)
			id := w.awaitPending()
			giveUp(held)
			// Written where the call is held, which wakes it before its next look for cancellations.
			storetest.Must(
				t,
				other.store.Write(
					t.Context(),
					w.team.ID,
					func(tx *models.TeamTx) error { return tx.SettleApproval(id, true, approver, "") },
				),
			)
			if i < len(ways)-1 {
				equal(t, "id in the answer", string(held.finish().ID), "")
			}
			equal(t, "status", w.approval(id).Status, models.Approved)
			w.wantCalls(i)
			c.call("delete_item", `{}`).wantRan()
		}
	}, holding)
}

func TestARequestAndItsApprovalSurviveRestarts(t *testing.T) {
	onBothDatabases(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		held := c.startCall("delete_item", `{}`)
		id := w.awaitPending()
		w.proxy.Drain()
		equal(t, "the draining replica's answer", held.finish().wantPending(), id)
		w.restart()
		w.approve(id)
		w.restart()
		c.at(w.replica).call("delete_item", `{}`).wantRan()
	}, holding)
}

const denyDeleting = "{default: allow, tools: {delete_item: {action: deny}}}"

func TestALaterDenyEndsAHeldCallAndItsRequest(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		held := c.startCall("delete_item", `{}`)
		w.awaitPending()
		w.publish(denyDeleting)
		held.finish().wantDenied(askRule, "does not allow")
		equal(t, "requests left in the inbox", len(w.pending()), 0)
		w.wantCalls(0)
	}, holding)
}

func TestALaterDenyWinsOverAnApproval(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		c.call("delete_item", `{}`)
		w.approve(w.awaitPending())
		w.publish(denyDeleting)
		c.call("delete_item", `{}`).wantDenied(askRule, "does not allow")
		w.wantCalls(0)
	})
}

func TestARejectionCarriesItsNoteAlsoToARetry(t *testing.T) {
	onBothDatabases(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		held := c.startCall("delete_item", `{}`)
		id := w.awaitPending()
		w.write(func(tx *models.TeamTx) error {
			return tx.SettleApproval(id, false, approver, "Archive it instead.\x00")
		})
		held.finish().wantDenied(askRule, "rejected", "Archive it instead.")
		c.call("delete_item", `{}`).wantDenied(askRule, "rejected", "Archive it instead.")
		equal(t, "who decided", w.lastRecord().Approver, approver)
		equal(t, "new requests", len(w.pending()), 0)
		w.clock.Advance(models.RejectedLife)
		c.startCall("delete_item", `{}`)
		w.awaitPending()
		w.wantCalls(0)
	}, holding)
}

func TestRequestsAndApprovalsExpire(t *testing.T) {
	through(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		first := c.call("delete_item", `{}`).wantPending()
		w.clock.Advance(models.PendingLife)
		second := w.approved(c, `{}`)
		w.clock.Advance(models.ApprovedLife)
		third := c.call("delete_item", `{}`).wantPending()
		equal(t, "three requests", first != second && second != third, true)
		w.wantCalls(0)
	})
}

func TestAGrantCoversTheNextCallsWithinLimits(t *testing.T) {
	onBothDatabases(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(
			strings.Replace(
				askFirst,
				"{action: require_approval}",
				"{action: require_approval, rate_limit: {max: 2, window: 60, per: agent}}",
				1,
			),
		)
		like := *w.approval(c.call("delete_item", `{}`).wantPending())
		serial := 0
		next := func() reply { serial++; return c.call("delete_item", fmt.Sprintf(`{"id":%d}`, serial)) }
		grant := func() (made models.Grant) {
			w.write(func(tx *models.TeamTx) (err error) {
				made, err = tx.CreateGrant(like, 3, time.Hour, approver)
				return err
			})
			return made
		}
		grant()
		c.call("create_item", `{}`).wantPending()
		w.anotherAgent().call("delete_item", `{"id":0}`).wantPending()
		next().wantRan()
		next().wantRan()
		equal(t, "who decided", w.lastRecord().Approver, approver)
		next().wantDenied(askRule + "/rate_limit")
		w.clock.Advance(time.Minute)
		next().wantRan()
		next().wantPending()

		revoked := grant()
		w.write(func(tx *models.TeamTx) error { return tx.DeleteGrant(revoked.ID) })
		next().wantPending()
		grant()
		w.clock.Advance(time.Hour)
		next().wantPending()
		w.wantCalls(3)
	})
}

func TestNobodyIsAskedInVain(t *testing.T) {
	through(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish("{default: allow, tools: {delete_item: {action: require_approval}}, all_tools: {rate_limit: 1/hour}}")
		id := w.approved(c, `{}`)
		c.call("delete_item", `{"n":1}`).wantPending()
		c.call("delete_item", `{"n":2}`).wantDenied(askRule, "limit of 1 requests")
		c.call("get_item", `{}`).wantRan() // waiting has charged nothing
		c.call("delete_item", `{}`).wantDenied(oneAnHourRule)
		c.call("delete_item", `{"n":3}`).wantDenied(oneAnHourRule)
		equal(t, "status", w.approval(id).Status, models.Approved)

		w.publish(askFirst)
		w.changeAgent(func(agent *models.Agent) { agent.Unattended = true })
		c.call("delete_item", `{"n":4}`).wantDenied(askRule, "unattended")
		equal(t, "requests", len(w.pending()), 1)
		w.wantCalls(1)
	}, func(s *settings) { s.PendingApprovals = 1 })
}

func TestVoidingEndsAHeldCall(t *testing.T) {
	through(t, twoDoors, func(t *testing.T, w *world, c *client) {
		w.publish(askFirst)
		held := c.startCall("delete_item", `{}`)
		w.awaitPending()
		w.write(func(tx *models.TeamTx) error { return tx.VoidApprovals("", "", "Paused.") })
		held.finish().wantDenied(askRule, "cancelled by a settings change")
		equal(t, "outcome", w.records()[0].Outcome, models.Outcome(models.Voided))
	}, holding)
}

func TestOnlyAGenuineContinuationSkipsApprovalAndCharges(t *testing.T) {
	onBothDatabases(t, []door{relay2026, hub2026}, func(t *testing.T, w *world, c *client) {
		const limit, state = askRule + "/rate_limit", `"requestState":"s1","inputResponses":{}`
		asking := "{default: allow, tools: {delete_item: {action: require_approval, rate_limit: {max: 1, window: day, per: team}}}}"
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			if strings.Contains(x.Body, "inputResponses") {
				x.Default()
			} else {
				x.Result(`{"resultType":"input_required","requestState":"s1","inputRequests":{"q":{"method":"elicitation/create"}}}`)
			}
		})
		begin := func() {
			w.clock.Advance(24 * time.Hour)
			w.publish(asking)
			w.approved(c, `{"id":1}`)
			equal(t, "resultType", c.call("delete_item", `{"id":1}`).Result.ResultType, "input_required")
		}
		begin()
		c.call("delete_item", `{"id":1}`, `"requestState":"made up"`).wantDenied(limit)
		c.call("delete_item", `{"id":1}`, `"inputResponses":{}`).wantDenied(limit)
		c.call("delete_item", `{"id":2}`, state).wantDenied(limit)
		w.anotherAgent().call("delete_item", `{"id":1}`, state).wantDenied(limit)
		c.at(w.startReplica()).call("delete_item", `{"id":1}`, state).wantRan()
		equal(t, "who decided", w.lastRecord().Approver, approver)
		c.call("delete_item", `{"id":1}`, state).wantDenied(limit)

		begin()
		w.publish("{default: deny, tools: {}}")
		c.call("delete_item", `{"id":1}`, state).wantDenied("/default")
		w.publish(asking)
		w.clock.Advance(time.Hour)
		c.call("delete_item", `{"id":1}`, state).wantDenied(limit)
		w.wantCalls(3)
	})
}

func TestAResourceCanWaitForApprovalToo(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish("{default: allow, resources: {action: require_approval}}")
		params := fmt.Sprintf(`"uri":%q`, c.uri("file:///a"))
		c.request("resources/read", params).wantError(http.StatusOK, wire.CodeDenied, "Approval pending:")
		w.approve(w.awaitPending())
		c.request("resources/read", params)
		equal(t, "reads", len(w.upstream.Received("resources/read")), 1)
	})
}
