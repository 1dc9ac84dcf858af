package main

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/wire"
)

func TestAuditLogInABrowser(t *testing.T) {
	owner := start(t, "--approval-hold", "0s").signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	owner.api(
		http.StatusOK,
		"PUT /servers/sample-shop/policy",
		"default: allow\nhide: noop\ntools:\n  delete_product: {action: require_approval}\n"+
			"  refund_order: {budget: {sum: args.amount, max: 5000, window: day}}",
	)
	session := connect(t, owner.url+"/mcp/"+owner.slug, owner.newAgent("Laptop").Token)
	call := func(tool, arguments string) string {
		return callText(t.Context(), session, "sample-shop__"+tool, arguments)
	}
	for _, tool := range []string{"list_orders", "list_orders", "list_products", "noop"} {
		call(tool, "{}")
	}
	call("delete_product", `{"product_id":"p1"}`)
	call("refund_order", `{"order_id":"o3","amount":4200}`)

	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.sees("1 call waiting for approval", "4200 of 5000", "Most denied tools")
	b.inspect("overview-full")
	b.open(b.eval(`document.querySelector(".figure.bad").href`))
	b.sees("noop", "1 record")

	b.press("Clear")
	b.press("Follow live")
	call("run_job", `{"job":"sales_total"}`)
	b.sees("run_job", "Stop following")
	b.inspect("audit-live")
	b.open(owner.url + "/t/acme/audit/3")
	b.sees("Around it", "delete_product")
	b.inspect("record-around")
	b.press("Audit log")
	b.press("Verify and export")
	b.sees("The chain is intact: records 1 to 7.")
	b.inspect("verify")
	key := strings.Fields(b.text("#verify-command"))[4]

	b.open(owner.url + "/t/acme/servers/sample-shop/policy")
	b.press("Mask")
	b.until("the guard to be on", `document.querySelector("#secrets_in_results [aria-pressed=true]").innerText === "Mask"`)
	b.inspect("editor-guards")
	b.open(owner.url + "/t/acme/servers/sample-shop/policy/text")
	contains(t, b.text("textarea"), "secrets_in_results: mask")

	export := owner.api(http.StatusOK, "GET /audit/export?format=jsonl", "")
	file := filepath.Join(t.TempDir(), "export.jsonl")
	must(t, os.WriteFile(file, export, 0o600))
	output, err := command(t, "audit", "verify", "--public-key", key, file).Output()
	must(t, err)
	contains(t, string(output), "ok, 7 records")
	must(t, os.WriteFile(file, bytes.Replace(export, []byte(`4200`), []byte(`42`), 1), 0o600))
	if output, err = command(t, "audit", "verify", file).CombinedOutput(); err == nil {
		t.Error("a changed export passed")
	}
	contains(t, string(output), "record 6 was changed")
}

func TestALongSearchInABrowserGoesOnAndCanBeStopped(t *testing.T) {
	const records = 100_000
	data := t.TempDir()
	owner := start(t, "--data", data).signUp("owner@example.com")
	teamID := wire.AsObject(bytes.SplitN(owner.api(http.StatusOK, "GET /audit/export", ""), []byte("\n"), 2)[0]).Text("team_id")
	storetest.FillRecords(t, models.Config{SQLitePath: filepath.Join(data, "toolgate.db")}, teamID, records, time.Now())

	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.open(owner.url + "/t/acme/audit?q=rare")
	b.until(
		"the oldest record",
		`document.querySelector("#records tbody").innerText.includes("rare") && !document.querySelector("[data-search]")`,
	)
	b.sees("1 record")
	eventually(t, "the month to be counted", func() bool {
		return !ask[struct{ Partial bool }](owner, http.StatusOK, "GET /overview?over=month", "").Partial
	})
	b.open(owner.url + "/t/acme?over=month")
	b.sees(strconv.Itoa(records/29/1000) + ",")
	b.inspect("overview-month")

	// The next step is kept from leaving, so that the search is surely still under way.
	b.eval(`htmx.ajax("GET", "/t/acme/audit?q=rare", {target: "main", select: "#records"}),
		document.addEventListener("htmx:beforeSend", (e) => {
			const xhr = e.detail.xhr, send = xhr.send;
			if (e.target.matches("[data-search]")) xhr.send = () => { window.release = () => { send.call(xhr); return xhr } };
		})`)
	b.sees("of 100,000 records")
	b.inspect("audit-search")
	b.until("the step to be held", "window.release")
	b.eval(`document.querySelector("[data-stop]").click(), release().addEventListener("loadend", () => { window.answered = true })`)
	b.until("the step's answer", "window.answered")
	b.sees("Stopped.", "Search older ones")
}

func TestACallInFlightAtACrashReadsUnknown(t *testing.T) {
	arrived := make(chan struct{})
	server := mcp.NewServer(&mcp.Implementation{Name: "slow"}, nil)
	server.AddTool(&mcp.Tool{Name: "get_slowly", InputSchema: wire.Value(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			close(arrived)
			<-t.Context().Done()
			return nil, t.Context().Err()
		})
	listening := httptest.NewServer(
		mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}),
	)
	t.Cleanup(listening.Close)
	data := t.TempDir()
	owner := start(t, "--data", data).signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"name":"slow","url":"`+listening.URL+`"}`)
	session := connect(t, owner.url+"/mcp/"+owner.slug+"/slow", owner.newAgent("Laptop").Token)
	go callText(t.Context(), session, "get_slowly", "{}")
	<-arrived
	owner.kill()
	owner.instance = start(t, "--data", data)
	contains(t, string(owner.api(http.StatusOK, "GET /audit", "")), `"tool":"get_slowly"`, `"outcome":"unknown"`)
	contains(t, string(owner.api(http.StatusOK, "GET /audit/verify", "")), `"ok":true`)
}
