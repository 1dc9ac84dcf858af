package proxy_test

import (
	"fmt"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/proxy/sample"
)

const visibleTools = "get_item create_item delete_item get_stock"

func TestACallIsListedJudgedRecordedAndForwarded(t *testing.T) {
	onBothDatabases(t, everyDoor, func(t *testing.T, w *world, c *client) {
		equal(t, "tools", c.tools(), visibleTools)
		c.call("get_item", `{"id":7}`).wantRan()
		record := w.lastRecord()
		equal(
			t,
			"record",
			fmt.Sprintln(
				record.Agent,
				record.Server,
				record.Method,
				record.Tool,
				record.Arguments,
				record.Category,
				record.Verdict,
				record.Outcome,
			),
			`coder shop tools/call get_item {"id":7} read allow ok`+"\n",
		)

		denied := c.call("get_secret", `{}`)
		denied.wantDenied("/hide/0", "hidden")
		equal(t, "resultType", denied.Result.ResultType, map[bool]string{true: "complete"}[c.door.modern])
		equal(t, "outcome", w.lastRecord().Outcome, models.Blocked)
		w.wantCalls(1)
		equal(t, "arguments", string(w.calls()[0].Params.Arguments), `{"id":7}`)
	})
}

func (w *world) try(server, tool, arguments string) (proxy.TrialResult, error) {
	return w.proxy.Try(w.t.Context(), proxy.Trial{TeamID: w.team.ID, TeamSlug: w.team.Slug, AgentID: w.agent.ID,
		Server: server, Tool: tool, Arguments: []byte(arguments), BaseURL: w.url})
}

func TestTheSampleShopWorksThroughBothURLs(t *testing.T) {
	onBothDatabases(t, bothURLs, func(t *testing.T, w *world, _ *client) {
		w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
		w.addServer("shop", models.Sample, sample.URL)
		c := w.connect(w.token)
		contains(t, c.tools(), "list_products", "refund_order")
		contains(t, c.call("create_product", `{"name":"Milk jug","price_cents":1800}`).text(), "p4")
		contains(t, c.call("list_products", `{}`).text(), "Milk jug")
		contains(t, c.request("resources/read", fmt.Sprintf(`"uri":%q`, c.uri("shop://catalogue"))).raw, "Milk jug")
		contains(t, c.request("prompts/get", fmt.Sprintf(`"name":%q,"arguments":{"order_id":"o2"}`, c.name("review_order"))).raw, "o2")
		contains(t, c.call("refund_order", `{"order_id":"o1","amount":9999}`).text(), "2800 left")
		equal(t, "outcome", w.lastRecord().Outcome, models.ToolError)
	})
}

func TestTryTakesThePathOfAnyCall(t *testing.T) {
	onBothDatabases(t, []door{hub2025}, func(t *testing.T, w *world, _ *client) {
		w.publishFor(w.addServer("sample", models.Sample, sample.URL).ID, policy.Recommended())
		for _, c := range []struct {
			server, tool, arguments, says string
			outcome                       models.Outcome
		}{
			{"sample", "list_products", `{}`, "Enamel mug", models.OK},
			{"sample", "list_orders", ``, "o1", models.OK},
			{"sample", "delete_product", `{"product_id":"p1"}`, "Approval pending:", models.Waiting},
			{"shop", "get_item", `{}`, "ran get_item", models.OK},
			{"shop", "get_secret", `{}`, "Policy violation:", models.Blocked},
			{"gone", "get_item", `{}`, "None of this agent's servers", models.Blocked},
		} {
			result, err := w.try(c.server, c.tool, c.arguments)
			storetest.Must(t, err)
			contains(t, string(result.Reply.Raw), c.says)
			equal(t, c.tool+"'s outcome", result.Record.Outcome, c.outcome)
			equal(t, c.tool+"'s record", result.Record.Seq, w.lastRecord().Seq)
		}
		answers := map[string]string{
			`{"a":1,"a":2}`: "twice", `[]`: "object", `{},"task":{}`: "text follows", `{"a":`: "at byte 5",
		}
		for arguments, says := range answers {
			_, err := w.try("shop", "get_item", arguments)
			contains(t, fmt.Sprint(err), says)
		}
		w.wantCalls(1)
	}, holding)
}

func holding(s *settings) { s.ApprovalHold = 2 * patience }
