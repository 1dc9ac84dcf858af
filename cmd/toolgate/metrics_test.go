package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestMetricsAndTheRequestLog(t *testing.T) {
	acme := start(t, "--metrics-addr", "127.0.0.1:0", "--log-level", "debug").signUp("owner@example.com")
	get := func(url string) string {
		response, err := http.Get(url)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		return string(body)
	}
	scrape := func() string { return get(regexp.MustCompile(`http://\S+/metrics`).FindString(acme.banner)) }
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	relay := "/mcp/" + acme.slug + "/sample-shop"
	token := acme.newAgent("bot").Token
	session := connect(t, acme.url+relay, token)
	answered := make(chan string, 1)
	callText(t.Context(), session, "list_orders", `{}`)
	get(acme.url + relay + "?key=" + token)
	get(acme.url + "/" + token)
	go func() { answered <- callText(t.Context(), session, "delete_product", `{"product_id":"p1"}`) }()
	eventually(t, "a held call", func() bool { return strings.Contains(scrape(), "toolgate_held_calls 1") })
	contains(t, scrape(), "toolgate_calls_in_flight 1")
	acme.api(http.StatusOK, "PUT /servers/sample-shop/policy", "default: deny")
	contains(t, <-answered, "Policy violation")
	eventually(t, "the call to end", func() bool { return strings.Contains(scrape(), "toolgate_calls_in_flight 0") })
	collector := scrape()
	contains(t, collector, `calls_total{verdict="allow"} 1`, `calls_total{verdict="deny"} 1`, `calls_total{verdict="require_approval"} 1`,
		`outcomes_total{outcome="ok"} 1`, `outcomes_total{outcome="blocked"} 1`, "commit_seconds_count 3", "server_seconds_count 1",
		"unauthenticated_requests_total 1", "held_calls 0", "outbox_depth 0", "go_goroutines")
	if strings.Contains(collector, "shop") || strings.Contains(get(acme.url+"/metrics"), "go_goroutines") {
		t.Error("metrics name a tenant's things, or are served on the public address")
	}
	acme.kill()
	log := acme.log.String()
	contains(t, log, `"path":"`+relay+`","status":401`)
	if strings.Contains(log, token) || strings.Contains(log, acme.key) || strings.Contains(log, "key=") {
		t.Error("the log holds a secret or a query")
	}
}
