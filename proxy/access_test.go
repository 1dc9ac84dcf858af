package proxy_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// wantShut checks that neither a call nor a list gets through.
func (c *client) wantShut(status int) {
	c.t.Helper()
	equal(c.t, "status of a call", c.call("get_item", `{}`).status, status)
	equal(c.t, "status of a list", c.request("tools/list", "").status, status)
}

func TestOnlyAnAgentsTokenOpensTheProxy(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		answers := map[string]string{
			"": "Authorization: Bearer", "Bearer tga_unknown": "unknown", "Bearer tgk_abc": "API key", "Basic " + w.token: "Bearer",
		}
		for header, says := range answers {
			got := c.with("Authorization", header).call("get_item", `{}`)
			got.wantError(http.StatusUnauthorized, wire.CodeInvalidRequest, says)
			contains(t, got.header.Get("WWW-Authenticate"), "Bearer")
		}
		inURL := c.with("Authorization").on(c.path + "?key=" + w.token)
		inURL.wantShut(http.StatusUnauthorized)
		w.wantCalls(0)
		equal(t, "records", len(w.records()), 0)
		w.changeAgent(func(agent *models.Agent) { agent.URLKey = true })
		inURL.call("get_item", `{}`).wantRan()
	})
}

func TestAnotherTeamsURLIsAsUnknownAsNone(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		own := w.team
		var err error
		w.team, _, err = w.store.CreateAccount(t.Context(), "rival@example.com", "", "Rival", "rival")
		storetest.Must(t, err)
		w.addServer("shop", models.Streamable, w.upstream.URL)
		w.addServer("vault", models.Streamable, w.upstream.URL)
		unknown := c.on("/mcp/nobody/shop").call("get_item", `{}`)
		equal(t, "status", unknown.status, http.StatusNotFound)
		for _, path := range []string{"/mcp/rival", "/mcp/rival/shop", "/mcp/acme/vault", "/mcp/acme/shop/more"} {
			got := c.on(path).call("get_item", `{}`)
			equal(t, path, fmt.Sprint(got.status, got.raw), fmt.Sprint(unknown.status, unknown.raw))
		}
		equal(t, "the other team's records", len(w.records()), 0)
		w.team = own
		w.wantCalls(0)
	})
}

func TestAChangeHoldsFromTheNextCallOnEveryReplica(t *testing.T) {
	onBothDatabases(t, []door{relay2025, hub2026}, func(t *testing.T, w *world, c *client) {
		c = c.at(w.startReplica())
		for range 3 {
			c.call("get_item", `{}`).wantRan()
			w.publish("{default: allow, hide: [get_item]}")
			c.call("get_item", `{}`).wantDenied("/hide/0")
			w.publish(allowAll)
			equal(t, "tools", c.tools(), visibleTools)
		}
		w.revoke()
		c.wantShut(http.StatusUnauthorized)
		w.wantCalls(3)
	})
}

func TestAnAgentReachesOnlyItsServers(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		wiki := w.addServer("wiki", models.Streamable, upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("get_page")).URL)
		c.call("get_item", `{}`).wantRan()
		w.changeAgent(func(agent *models.Agent) {
			agent.AllServers = false
			agent.ServerIDs = []string{wiki.ID}
		})
		if c.door.hub {
			c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInvalidParams, "None of this agent's servers")
			equal(t, "rule", w.lastRecord().Rule, "unknown_name")
			equal(t, "tools", c.tools(), "wiki__get_page")
		} else {
			c.wantShut(http.StatusNotFound)
		}
		w.wantCalls(1)
	})
}

func TestTokensRotateAndExpire(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, old *client) {
		next := models.NewToken(models.AgentTokenPrefix)
		w.changeAgent(func(agent *models.Agent) {
			agent.PreviousHash = agent.TokenHash
			agent.TokenHash = next.Hash
			agent.PreviousExpires = models.At(w.clock.Now().Add(time.Hour))
			agent.Expires = models.At(w.clock.Now().Add(2 * time.Hour))
		})
		rotated := old.with("Authorization", "Bearer "+next.Secret)
		old.call("get_item", `{}`).wantRan()
		rotated.call("get_item", `{}`).wantRan()
		w.clock.Advance(time.Hour)
		old.wantShut(http.StatusUnauthorized)
		rotated.call("get_item", `{}`).wantRan()
		w.clock.Advance(time.Hour)
		rotated.wantShut(http.StatusUnauthorized)
		w.wantCalls(3)
	})
}

func TestPauseAndReadOnlyAtEachLevel(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish("{default: deny, tools: {}, mode: observe, unreviewed: allow}") // no policy lifts a switch
		for level, set := range map[string]func(models.Mode){
			"team": func(mode models.Mode) { w.write(func(tx *models.TeamTx) error { return tx.SetTeamMode(mode) }) },
			"server": func(mode models.Mode) {
				w.write(func(tx *models.TeamTx) error { return tx.SetServerMode(w.server.ID, mode) })
			},
			"agent": func(mode models.Mode) { w.changeAgent(func(agent *models.Agent) { agent.Mode = mode }) },
		} {
			set(models.Paused)
			c.call("get_item", `{}`).wantDenied("paused", level)
			c.request("resources/read", fmt.Sprintf(`"uri":%q`, c.uri("a:b"))).wantError(http.StatusOK, wire.CodeDenied, "paused")
			set(models.ReadOnly)
			c.call("create_item", `{}`).wantDenied("read_only", level)
			c.call("get_unseen", `{}`).wantDenied("read_only", level)
			c.call("get_item", `{}`).wantRan()
			set(models.Active)
			c.call("create_item", `{}`).wantRan()
			equal(t, "observed", w.lastRecord().Observed, "deny")
		}
		w.wantCalls(6)
	})
}

func TestAPauseStopsCompletions(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		params := fmt.Sprintf(`"ref":{"type":"ref/prompt","name":%q},"argument":{"name":"n","value":"x"}`, c.name("brief"))
		w.changeAgent(func(agent *models.Agent) { agent.Mode = models.Paused })
		c.request(wire.Complete, params).wantError(http.StatusOK, wire.CodeDenied, "paused")
		equal(t, "rule", w.lastRecord().Rule, "paused")
		equal(t, "completions at the server", len(w.upstream.Received(wire.Complete)), 0)
		w.changeAgent(func(agent *models.Agent) { agent.Mode = models.ReadOnly })
		c.request(wire.Complete, params)
		equal(t, "completions at the server", len(w.upstream.Received(wire.Complete)), 1)
	})
}

func TestAReasonEndsAsASentence(t *testing.T) {
	through(t, bothURLs, func(_ *testing.T, w *world, c *client) {
		w.publish(`{tools: {get_item: {action: deny, reason: Ask support}, delete_item: {action: deny, reason: Never!}}}`)
		c.call("get_item", `{}`).wantDenied("/tools/get_item", "Ask support. The call")
		c.call("delete_item", `{}`).wantDenied("/tools/delete_item", "Never! The call")
	})
}

func TestTheBaselineTightensAndAnUnreadablePolicyDenies(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publishFor("", "{categories: {destructive: {action: deny}}, hide: [get_stock]}")
		c.call("delete_item", `{}`).wantDenied("/categories/destructive")
		equal(t, "tools", c.tools(), "get_item create_item delete_item")
		w.publishFor("", "nonsense: [")
		c.call("get_item", `{}`).wantDenied("", "policy is missing")
		w.publishFor("", allowAll)
		w.publish("nonsense: [")
		c.call("get_item", `{}`).wantDenied("", "policy is missing")
		w.wantCalls(0)
	})
}

func TestAStoreThatIsDownDeniesAndSaysSo(t *testing.T) {
	onBothDatabases(t, bothURLs, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		w.awaitOutcome(models.OK)
		storetest.Must(t, w.store.Close())
		c.call("get_item", `{}`).wantDenied("store_unavailable", "database")
		c.request("tools/list", "").wantError(http.StatusServiceUnavailable, wire.CodeInternal, "database")
		w.wantCalls(1)
	})
}

func TestTheRecordIsCommittedBeforeTheCallLeaves(t *testing.T) {
	onBothDatabases(t, []door{relay2026, hub2025}, func(t *testing.T, w *world, c *client) {
		release := w.stall()
		running := c.startCall("get_item", `{}`)
		w.awaitCalls(1)
		// It sees only what is committed, like a start after a crash.
		record, err := w.startReplica().store.Team(t.Context(), w.team.ID).Record(1)
		storetest.Must(t, err)
		equal(t, "record", fmt.Sprint(record.Verdict, " ", record.Outcome), "allow unknown")
		release()
		running.finish().wantRan()
	})
}
