package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/wire"
)

const pendingApproval = "Approval pending:"

// withDatabase registers a server, db, whose one tool runs any SQL, and returns a way to send it some.
func (a author) withDatabase() (run func(token, sql string) answer) {
	server := newRemote(a.t.(*testing.T))
	schema := wire.Value(`{"type":"object","properties":{"sql":{"type":"string"}},"required":["sql"]}`)
	server.AddTool(&mcp.Tool{Name: "execute_sql", Description: "Execute a SQL statement on PostgreSQL.", InputSchema: schema},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran it"}}}, nil
		})
	a.register("db", server).is(http.StatusCreated)
	return func(token, sql string) answer {
		return a.callAt("db", token, "execute_sql", fmt.Sprintf(`{"sql":%q}`, sql))
	}
}

func (a author) publishForDatabase(text string) {
	a.api("PUT /servers/db/policy", text).is(http.StatusOK)
}

func TestEachCallHasItsOwnCategoryWhereverItIsShown(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		a := newAuthor(t, config)
		run := a.withDatabase()
		run(a.agent.Token, "SELECT * FROM orders").has("ran it")
		run(a.agent.Token, "SELECT 1; DELETE FROM orders").has(pendingApproval, "classed as destructive (statement 2 is DELETE)")

		a.api("GET /audit/1", "").has(`"category":"read"`, `"evidence":`)
		a.visit(a.path("audit", "2")).has("Classed as", "statement 2 is DELETE")
		a.visit(a.path("approvals", a.newestPending())).has("Classed as", "statement 2 is DELETE", "critical")
		tool := a.tool("db", "execute_sql").ID
		a.visit(a.path("tools", tool)).has("by call", "allow for read, other, write; approval for execute, destructive").lacks("observing")
		a.api("GET /tools/"+tool, "").has(`{"category":"read","verdict":"allow"}`)

		// What the evidence quotes is kept from those who may not see arguments.
		run(a.agent.Token, "SELECT hunter2()").has(pendingApproval)
		a.api("GET /audit/3", "").has(`: hunter2`)
		a.teammate("viewer@example.com", models.Viewer).visit(a.path("audit", "3")).has("Classed as").lacks("hunter2")
		a.api("PATCH /team/keeping", `{"arguments":"keys"}`).is(http.StatusOK)
		run(a.agent.Token, "SELECT hunter3()").has(pendingApproval)
		a.api("GET /audit/4", "").has(`"evidence":`).lacks("hunter3")
	})
}

func TestAGrantCoversOnlyCallsOfTheSameCategory(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	run(a.agent.Token, "SELECT refresh_totals(1)").has(pendingApproval)
	a.submit(a.path("approvals", a.newestPending(), "approve"), fields("grant", "on", "grant_calls", "5", "grant_minutes", "60"))
	run(a.agent.Token, "SELECT refresh_totals(2)").has("ran it")
	run(a.agent.Token, "DROP TABLE orders").has(pendingApproval)
}

func TestReadOnlyModeGoesByTheCall(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	a.api("PUT /servers/db/mode", `{"mode":"read_only"}`).is(http.StatusOK)
	run(a.agent.Token, "SELECT 1").has("ran it")
	run(a.agent.Token, "INSERT INTO orders VALUES (1)").has("read-only")
}

func TestAnOlderPolicyIsOfferedTheRulesForCallsWithAReplay(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	a.publishForDatabase("default: allow\ncategories: {execute: {action: require_approval}, destructive: {action: deny}}\n")
	run(a.agent.Token, "SELECT 1").has(pendingApproval)
	run(a.agent.Token, "DROP TABLE orders").has(pendingApproval)

	a.home = a.path("servers", "db", "policy")
	offer := a.visit(a.home).formWith("Draft it and replay", "")
	review := a.follow(a.submit(a.home+"/edit", offer)).has("Classed as read", "Classed as destructive", "by call", "What gets looser")
	run(a.agent.Token, "SELECT 2").has(pendingApproval)
	a.post("", "reviewed="+review.hidden("reviewed")).is(http.StatusSeeOther)
	a.visit(a.home).lacks("Draft it and replay")
	run(a.agent.Token, "SELECT 3").has("ran it")
	run(a.agent.Token, "DROP TABLE items").has("does not allow these arguments", "the tool itself is not blocked")
}

func TestTheModelIsToldThatItsArgumentsWereRefused(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	a.home = a.path("servers", "db", "policy")
	a.post("/edit", "base=1&op=add_condition&tool=execute_sql&argument=sql&operator=sql_no_where&action=deny&reason="+
		url.QueryEscape("Add a WHERE clause.")).is(http.StatusSeeOther)
	a.post("", "reviewed="+a.visit(a.home+"/review").hidden("reviewed")).is(http.StatusSeeOther)
	run(a.agent.Token, "UPDATE orders SET paid = true").
		has("does not allow these arguments", "Add a WHERE clause.", "the tool itself is not blocked")
	run(a.agent.Token, "UPDATE orders SET paid = true WHERE id = 1").has("ran it")
	a.publishForDatabase("default: deny\n")
	run(a.agent.Token, "SELECT 1").has("does not allow calling").lacks("not blocked")
}

func TestTheModelIsToldWhoCanApprove(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	run(a.agent.Token, "DROP TABLE a").has("Ask the user to approve it at")
	theirs := a.teammate("dev@example.com", models.PlainMember).withOwnKey().newAgent(`{"name":"theirs"}`)
	run(theirs.Token, "DROP TABLE b").has("cannot approve it themselves", "have owner@example.com approve it at")
	a.teammate("admin@example.com", models.Admin)
	run(a.agent.Token, "DROP TABLE c").has("have admin@example.com approve it at").lacks("owner@example.com")
	a.publishForDatabase("tools: {execute_sql: {action: require_approval, approvers: dba}}")
	run(theirs.Token, "DROP TABLE d").has("in the group dba", "there is none who can")
}

func TestAnotherAgentDoesNotResetAMembersLimit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		a := newAuthor(t, config)
		run := a.withDatabase()
		a.publishForDatabase("all_tools: {rate_limit: {max: 1, window: hour, per: member}}")
		run(a.agent.Token, "SELECT 1").has("ran it")
		run(a.newAgent(`{"name":"second"}`).Token, "SELECT 1").has("1 call an hour for each member")
		a.visit(a.path("tools", a.tool("db", "execute_sql").ID)).has("Limits in use", "owner@example.com")
		theirs := a.teammate("dev@example.com", models.PlainMember).withOwnKey().newAgent(`{"name":"theirs"}`)
		run(theirs.Token, "SELECT 1").has("ran it")
	})
}

func TestASuggestionAllowsNoWorseThanWhatRan(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	run := a.withDatabase()
	run(a.agent.Token, "SELECT 1").has("ran it")
	a.publishForDatabase(decoded[struct{ Text string }](a.api("GET /servers/db/policy/suggestion", "")).Text)
	run(a.agent.Token, "SELECT 2").has("ran it")
	run(a.agent.Token, "DROP TABLE orders").has(violation, "the tool itself is not blocked")
}
