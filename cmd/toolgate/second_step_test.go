package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func (b *browser) back() {
	b.t.Helper()
	before := b.eval("location.href")
	b.eval("history.back()")
	b.until("the page before "+before, "location.href !== "+strconv.Quote(before))
}

// signOutElsewhere ends the browser's sign-in as another tab would, and leaves the page as it is.
func (b *browser) signOutElsewhere() {
	b.t.Helper()
	b.eval(`fetch("/logout", {method: "POST", body: new URLSearchParams({csrf: document.querySelector("[name=csrf]").value})})
		.then(() => window.signedOut = true)`)
	b.until("the sign-out", "window.signedOut")
}

func (b *browser) signInElsewhere(email string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`fetch("/login", {method: "POST", body: new URLSearchParams({email: %q, password: %q})})
		.then(() => window.signedIn = true)`, email, testPassword))
	b.until("the sign-in", "window.signedIn")
}

func TestWorkSurvivesBackAndAnEndedSignInInABrowser(t *testing.T) {
	const email = "owner@example.com"
	b := newBrowser(t)
	acme := start(t).signUp(email)
	home := acme.url + "/t/" + acme.slug
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	b.signIn(acme.url, email)

	b.open(home + "/servers/sample-shop/policy/text")
	b.signOutElsewhere()
	b.fill("textarea", "default: allow # typed meanwhile")
	b.sees("Not saved, but your text is still here. Your sign-in has ended")
	b.signInElsewhere(email)
	b.sees("Draft saved")
	b.signOutElsewhere()
	b.fill("textarea", "default: allow # typed late")
	b.sees("Not saved, but your text is still here")
	b.press("Review")
	b.sees("nothing was saved")
	b.inspect("signin-unsent")
	b.fill("#email", email)
	b.fill("#password", testPassword)
	b.press("Sign in")
	b.press("What you entered")
	b.inspect("resend")
	b.press("Send the form")
	b.sees("typed late")

	b.open(home + "/settings")
	b.fill("[name=team]", "Acme Ltd")
	b.press("Save audit log settings")
	b.sees("Your changes here have not been sent yet")
	if name := b.eval(`document.querySelector("[name=team]").value`); name != "Acme Ltd" {
		t.Errorf("after another form was saved, the team's name field holds %q", name)
	}

	// What was pasted here holds secrets, so it never leaves the page that it was typed into.
	b.open(home + "/servers/new/import")
	b.fill("#config", `{"mcpServers": {"files": {"command": "server"}}}`)
	b.signOutElsewhere()
	b.press("Import the servers")
	b.sees("Sign in in a new tab")
	b.signInElsewhere(email)
	b.press("Import the servers")
	b.sees("signed in again since")
	b.press("Import the servers")
	b.sees("The new configuration")
	config := b.text("#new-config")
	b.press("Agents")
	b.back()
	if again := b.text("#new-config"); again != config || !strings.Contains(config, "tga_") {
		t.Errorf("after Back the configuration is %s, and was %s", again, config)
	}
	b.back()
	b.press("Show the result")
	b.sees("The new configuration")
}

func TestTheDemoInABrowser(t *testing.T) {
	b := newBrowser(t)
	acme := start(t).signUp("owner@example.com")
	b.signIn(acme.url, "owner@example.com")
	b.press("Play the demo")
	b.sees("Demo session", "waiting for a person", "removed by people")
	b.inspect("demo")
	b.press("Review the call")
	b.press("Approve")
	b.press("Overview")
	b.press("Open the demo session")
	b.press("Let the agent try again")
	b.sees("the call has been made")

	b.open(acme.url + "/t/" + acme.slug + "/agents/agt_gone")
	b.sees("already been revoked")
	b.inspect("stale-link")
	b.open(acme.url + "/account/delete")
	b.inspect("account-delete")
}
