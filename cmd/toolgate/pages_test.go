package main

import (
	"net/http"
	"testing"
)

// The other browser tests inspect the pages that they visit. These are the rest.
func TestEmptyAndQuietPagesInABrowser(t *testing.T) {
	b := newBrowser(t)
	acme := start(t).signUp("owner@example.com")
	home := "/t/" + acme.slug
	look := func(name, path, text string) {
		t.Helper()
		b.open(acme.url + path)
		b.sees(text)
		b.inspect(name)
	}
	look("forgot", "/forgot", "password")
	look("patterns", "/patterns", "Attack patterns")
	look("not-found", "/nowhere", "Not Found")

	b.signIn(acme.url, "owner@example.com")
	for name, text := range map[string]string{
		"servers": "Try the sample server", "tools": "Add a server", "policies": "aseline", "agents": "cannot reach it",
		"approvals": "Nothing is waiting", "audit": "Audit log", "review": "Review tools"} {
		look(name+"-empty", home+"/"+name, text)
	}
	look("groups-empty", home+"/settings/groups", "Groups")
	look("alerts-new", home+"/alerts/new?kind=slack", "Slack")

	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	look("sample-shop", home+"/servers/sample-shop", "refund_order")
	look("connect-chatgpt", home+"/agents/"+acme.newAgent("Chat").ID+"?client=chatgpt", "choose OAuth")
	acme.api(http.StatusCreated, "POST /servers", `{"name":"Files","connector":true}`)
	look("servers", home+"/servers", "not connected")
	look("server-without-tools", home+"/servers/files", "Files")
}
