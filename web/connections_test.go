package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/oauthtest"
)

const reconnectAt = origin + "/t/acme/servers/tracker/connection"

// eachConnectedTeam runs a test on each database, with the tracker connected for the whole team.
func eachConnectedTeam(t *testing.T, options oauthtest.Options, test func(*visitor, *oauthtest.Server, string, models.Config)) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config, alertsToLoopback).member("owner@example.com", "acme")
		tracker := v.tracker(options)
		v.addTracker(tracker, "").is(http.StatusCreated)
		v.connectAs("team")
		test(v, tracker, v.agentToken("Laptop"), config)
	})
}

func TestAServerThatAnswers401IsConnectedAndThenDiscovered(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "acme")
		tracker := v.tracker(oauthtest.Options{})
		token := v.agentToken("Laptop")
		v.addTracker(tracker, "").is(http.StatusCreated).has(`"health":"not_connected"`, `"connect_url":"`+reconnectAt, `"scanned":false`)
		v.rpc("tracker", token, "tools/list", "{}").has("is not connected yet", "an admin", reconnectAt)
		v.track(token, "get_account").has("Policy violation:", "is not connected yet", reconnectAt).lacks("reviews it")
		v.callAt("tracker", token, "get_account", "{}").has("is not connected yet", reconnectAt)
		v.api("POST /servers/tracker/refresh", "").is(http.StatusConflict).has("not connected")
		v.api("GET /servers/tracker", "").has(`"health":"not_connected"`)

		v.connectAs("team").has("get_account").lacks("to review")
		v.api("GET /servers/tracker", "").has(`"health":"ok"`, `"auth":"oauth"`)
		v.track(token, "get_account").has("account team")
		v.callAt("tracker", token, "get_account", "{}").has("account team")
		v.track(token, "get_token").has("Bearer [redacted]").lacks(oauthtest.TokenPrefix)
		v.callAt("tracker", token, "get_token", "{}").has("Bearer [redacted]").lacks(oauthtest.TokenPrefix)
		v.visit(v.path("servers", "tracker", "connection")).has("Connect again").lacks(oauthtest.TokenPrefix)
		stored, err := v.store.Team(t.Context(), v.actor.Team.ID).Connections()
		must(t, err)
		if len(stored) != 1 || strings.Contains(string(stored[0].SealedTokens), oauthtest.TokenPrefix) {
			t.Errorf("stored: %+v", stored)
		}

		v.api("DELETE /servers/tracker/connections/"+v.connectionsTo("tracker")[0].ID, "").is(http.StatusNoContent)
		counted(v.testSite, tracker, "revoke", 1)
		v.track(token, "get_account").has("is not connected yet", reconnectAt)
		v.api("GET /audit?limit=1", "").has(`"outcome":"not_sent"`)
	})
}

func TestRacingCallsOnTwoReplicasShareOneRefresh(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, tracker *oauthtest.Server, token string, config models.Config) {
		replicas := []*visitor{v, v.onReplica(config)}
		for round, wait := range []time.Duration{56 * time.Minute, 2 * time.Hour} { // about to expire, and expired
			entered := make(chan struct{}, 12)
			release := make(chan struct{})
			tracker.OnToken(func(http.ResponseWriter) bool {
				entered <- struct{}{}
				<-release
				return false
			})
			for _, replica := range replicas {
				replica.clock.Advance(wait)
			}
			var calls sync.WaitGroup
			for i := range 12 {
				calls.Go(func() { replicas[i%2].callAt("tracker", token, "get_account", "{}").has("account team") })
			}
			<-entered
			// The team's data can change meanwhile, and all twelve calls get their records.
			v.agentToken(fmt.Sprint("Other ", round))
			for strings.Count(v.api("GET /audit?limit=100", "").body, `"seq"`) < 12*(round+1) {
				time.Sleep(5 * time.Millisecond)
			}
			close(release)
			calls.Wait()
			counted(v.testSite, tracker, "refresh_token", round+1)
			counted(v.testSite, tracker, "tools/call", 12*(round+1))
		}
	})
}

func TestACallIsNotRepeatedAfterA401ButAListIs(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, tracker *oauthtest.Server, token string, _ models.Config) {
		tracker.ForgetAccessTokens()
		v.callAt("tracker", token, "get_account", "{}").is(http.StatusOK).has("never repeats a call")
		counted(v.testSite, tracker, "tools/call", 1)
		v.api("GET /audit?limit=1", "").has(`"outcome":"upstream_error"`)
		v.callAt("tracker", token, "get_account", "{}").has("account team")
		tracker.ForgetAccessTokens()
		v.rpc("tracker", token, "tools/list", "{}").has("get_report")
		counted(v.testSite, tracker, "refresh_token", 2)
	})
}

func TestAFailingAuthorizationServerDoesNotEndAConnection(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, tracker *oauthtest.Server, token string, _ models.Config) {
		tracker.OnToken(func(w http.ResponseWriter) bool {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		v.clock.Advance(57 * time.Minute)
		v.callAt("tracker", token, "get_account", "{}").has("account team")
		v.callAt("tracker", token, "get_account", "{}").has("account team")
		counted(v.testSite, tracker, "refresh_token", 1)
		v.clock.Advance(time.Hour)
		v.callAt("tracker", token, "get_account", "{}").has("needs a new access token", "HTTP 503")
		tracker.OnToken(nil)
		v.clock.Advance(time.Minute)
		v.callAt("tracker", token, "get_account", "{}").has("account team")
	})
}

func TestADeadConnectionSaysWhereToReconnect(t *testing.T) {
	for name, options := range map[string]oauthtest.Options{
		"revoked":          {},
		"no refresh token": {NoRefresh: true},
		"in a session":     {Sessions: true},
	} {
		t.Run(name, func(t *testing.T) {
			eachConnectedTeam(t, options, func(v *visitor, tracker *oauthtest.Server, token string, _ models.Config) {
				hook := v.newReceiver("webhook", `["servers"]`)
				v.track(token, "get_account").has("account team")
				tracker.RevokeAccount("team")
				v.track(token, "get_account").is(http.StatusOK).has("has to be connected again", reconnectAt)
				sent := tracker.Count("tools/call")
				v.track(token, "get_account").has(reconnectAt)
				counted(v.testSite, tracker, "tools/call", sent)
				v.visit(v.path()).has("connection has ended")
				v.runAlertJobs()
				v.clock.Advance(time.Minute)
				v.runAlertJobs()
				if hook.got("server.needs_credentials")[0].Data.URL != reconnectAt {
					v.t.Error("the alert does not lead to the connection")
				}
				v.connectAs("again")
				v.track(token, "get_account").has("account again")
			})
		})
	}
}

func TestAnUnusedConnectionIsKeptAlive(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, tracker *oauthtest.Server, _ string, _ models.Config) {
		for _, wait := range []time.Duration{2 * time.Hour, 24 * time.Hour, time.Hour} {
			v.clock.Advance(wait)
			must(v.t, v.ops.Servers.RenewIdleConnections(v.t.Context()))
		}
		counted(v.testSite, tracker, "refresh_token", 1)
	})
}

func TestMissingScopeIsAskedForNextTime(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, _ *oauthtest.Server, token string, _ models.Config) {
		v.track(token, "get_report").has("needs more access", "reports", reconnectAt)
		v.track(token, "get_account").has("account team")
		if scope := v.authorizationURL().Query().Get("scope"); scope != "read reports" {
			v.t.Errorf("it asks for %q", scope)
		}
		v.connectAs("team")
		v.track(token, "get_report").has("the report")
	})
}

func TestAgentsActOnlyAsTheirOwnMember(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config, alertsToLoopback).member("owner@example.com", "acme")
		member := owner.teammate("member@example.com", models.PlainMember)
		tracker := owner.tracker(oauthtest.Options{Sessions: true})
		hook := owner.newReceiver("webhook", `["servers"]`)
		owner.addTracker(tracker, "").is(http.StatusCreated)
		member.api("POST /servers/tracker/connect", "").is(http.StatusForbidden)
		owner.connectAs("team")
		ownerToken := owner.agentToken("Laptop")
		memberToken := member.agentToken("Desktop")
		bot := decoded[agentKeys](owner.api("POST /agents", `{"name":"CI","team_owned":true}`).is(http.StatusCreated)).Token
		member.track(memberToken, "get_account").has("account team")
		member.session = member.rpc("tracker", memberToken, "initialize",
			`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`).header.Get("Mcp-Session-Id")
		member.callAt("tracker", memberToken, "get_account", "{}").has("account team")

		owner.api("PATCH /servers/tracker", `{"personal":true}`).is(http.StatusOK).has(`"health":"not_connected"`)
		owner.connectAs("first")
		owner.track(ownerToken, "get_account").has("account first")
		member.callAt("tracker", memberToken, "get_account", "{}").is(http.StatusNotFound) // the session was the team's
		member.session = ""
		before := tracker.Count("tools/call")
		member.track(memberToken, "get_account").has("member has none yet", "the user", reconnectAt)
		member.track(bot, "get_account").has("belongs to no member")
		counted(owner.testSite, tracker, "tools/call", before)
		member.visit(member.path("servers")).has("not connected")
		owner.visit(member.path("servers")).lacks("not connected")

		member.connectAs("second")
		sessionOf := func(a answer) string { return strings.SplitN(a.body, "in session ", 2)[1][:20] }
		if sessionOf(owner.track(ownerToken, "get_account").has("account first")) == sessionOf(
			member.track(memberToken, "get_account").has("account second")) {
			t.Error("two members share a session")
		}
		all := owner.connectionsTo("tracker")
		own := member.connectionsTo("tracker")
		if len(all) != 2 || len(own) != 1 || own[0].Member != "member@example.com" {
			t.Fatalf("the owner sees %v and the member %v", all, own)
		}
		for _, row := range all {
			if row.ID != own[0].ID {
				member.api("DELETE /servers/tracker/connections/"+row.ID, "").is(http.StatusForbidden)
			}
		}

		tracker.RevokeAccount("second")
		member.track(memberToken, "get_account").has("has to be connected again").lacks("account first")
		owner.track(ownerToken, "get_account").has("account first")
		owner.api("GET /servers/tracker", "").has(`"health":"ok"`)
		member.api("GET /servers/tracker", "").has(`"health":"needs_credentials"`)
		owner.runAlertJobs()
		owner.track(ownerToken, "get_account")
		owner.runAlertJobs()
		hook.got("connection.ended")

		must(t, owner.store.Write(t.Context(), owner.actor.Team.ID,
			func(tx *models.TeamTx) error { return tx.DeleteConnectionsOf(owner.actor.Member.ID) }))
		owner.track(ownerToken, "get_account").has("member has none yet")
	})
}

func TestOnlyAReviewersConnectionPinsAPersonalServer(t *testing.T) {
	config := storetest.SQLite(t)
	owner := newSite(t, config).member("owner@example.com", "acme")
	member := owner.teammate("member@example.com", models.PlainMember)
	owner.addTracker(owner.tracker(oauthtest.Options{}), `,"personal":true`).is(http.StatusCreated)
	greeting := func() answer { return owner.rpc("", owner.agentToken(models.NewID("a")), "initialize", `{}`) }
	member.connectAs("second").has("3 new or changed tools")
	greeting().lacks("Be brief.")
	owner.connectAs("first").lacks("to review")
	greeting().has("Be brief.")
}

func TestCredentialsDoNotFollowAServerToAnotherOrigin(t *testing.T) {
	eachConnectedTeam(t, oauthtest.Options{}, func(v *visitor, tracker *oauthtest.Server, token string, _ models.Config) {
		v.api("PATCH /servers/tracker",
			fmt.Sprintf(`{"name":"Tracker","url":"%s?page=1","client_id":"typed","client_secret":"typed-secret"}`, tracker.URL)).
			is(http.StatusOK)
		v.track(token, "get_account").has("account team")
		tracker.AddClient("typed", "typed-secret", origin+"/connections/callback")
		underWay := oauthtest.Allow(v.t, v.authorizationURL().String(), "late")

		elsewhere := v.tracker(oauthtest.Options{})
		v.submit(v.path("servers", "tracker", "settings"), url.Values{"url": {elsewhere.URL}}).is(http.StatusSeeOther)
		v.api("GET /servers/tracker/connections", "").has(`"connections":[]`, `"has_secret":false`, elsewhere.Issuer).lacks("typed")
		v.comeBack(underWay).has("settings changed meanwhile")
		v.track(token, "get_account").has("is not connected yet")
		counted(v.testSite, elsewhere, "tools/call", 0)
		counted(v.testSite, elsewhere, "authorization_code", 0)
		v.connectAs("moved")
		v.track(token, "get_account").has("account moved")
	})
}
