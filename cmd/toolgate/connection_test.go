package main

import (
	"strings"
	"testing"

	"toolgate/proxy/upstream/oauthtest"
)

func TestConnectingAnOAuthServerInABrowser(t *testing.T) {
	tracker := oauthtest.Start(t, oauthtest.Options{Sessions: true})
	box, mailFlags := newPostbox(t)
	owner := start(t, append(mailFlags, "--log-level", "debug")...).signUp("owner@example.com")
	owner.confirmAddress(box, "owner@example.com")
	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.press("Add a server")
	b.fill("#url", tracker.URL)
	b.fill("#name", "Tracker")
	b.press("Add the server")
	b.sees("its tools appear once you connect", "The team's connection")
	b.press("One connection per member")
	b.press("Change who connects")
	b.sees("Your connection", "never as anyone else")
	b.inspect("connection-new")
	allow := func(account string) {
		b.eval(`document.querySelector("form[action$='/connect']").submit()`)
		b.sees("Let Toolgate use your tracker account?")
		b.fill("#account", account)
		b.press("Allow")
		b.sees("Tracker is connected.", "get_account")
	}
	allow("first")
	session := connect(t, owner.url+"/mcp/"+owner.slug, owner.newAgent("Laptop").Token)
	contains(t, callText(t.Context(), session, "tracker__get_account", "{}"), "account first")

	tracker.RevokeAccount("first")
	page := owner.url + "/t/" + owner.slug + "/servers/tracker/connection"
	contains(t, callText(t.Context(), session, "tracker__get_account", "{}"), page)
	contains(t, awaitLetter(t, box, "owner@example.com", page).Text, "invalid_grant")
	b.open(page)
	b.sees("The connection has ended")
	b.press("OAuth client and scopes")
	b.inspect("connection-dead")
	allow("second")
	contains(t, callText(t.Context(), session, "tracker__get_account", "{}"), "account second")
	owner.kill()
	if strings.Contains(owner.log.String(), oauthtest.TokenPrefix) {
		t.Error("a token is in the log")
	}
}
