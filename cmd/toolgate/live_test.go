package main

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

func TestLiveUpdatesMoveNothingAndSayWhenTheyStop(t *testing.T) {
	owner := start(t, "--approval-hold", "0s").signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	session := connect(t, owner.url+"/mcp/"+owner.slug+"/sample-shop", owner.newAgent("Laptop").Token)
	callText(t.Context(), session, "delete_product", `{"product_id":"p1"}`)
	callText(t.Context(), session, "refund_order", `{"order_id":"o1"}`)
	ids := ask[struct{ Approvals []struct{ ID string } }](owner, http.StatusOK, "GET /approvals", "").Approvals
	first := ids[1].ID
	note := "#" + ids[0].ID + "-note"

	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.open(owner.url + "/t/acme/approvals")
	b.fill(note, "Half a thou")
	place := fmt.Sprintf(`document.querySelector(%q).form.querySelector(".approve").getBoundingClientRect().y`, note)
	before := b.eval(place)
	owner.api(http.StatusOK, "POST /approvals/"+first+"/reject", `{"note":"A note that makes the first card's text longer."}`)
	owner.api(http.StatusOK, "PUT /servers/sample-shop/policy", "default: require_approval\nhide: refund_order")
	callText(t.Context(), session, "noop", "{}")
	b.sees("no longer waiting", "cannot run", "noop")
	if after := b.eval(place); after != before {
		t.Errorf("the button moved from %s to %s", before, after)
	}
	b.do("typing on", chromedp.KeyEvent("ght"))
	b.inspect("inbox-updated")

	b.eval(`window.logError = console.error, console.error = () => {}`) // htmx logs each request that fails
	b.eval(`document.addEventListener("htmx:beforeSend", window.drop = (e) => {
		e.detail.xhr.send = function () { this.onerror() };
	})`)
	b.sees("The connection to Toolgate is lost")
	b.eval(`document.removeEventListener("htmx:beforeSend", drop), console.error = logError`)
	b.until("the notice to go", `!document.querySelector("#poll-trouble")`)

	b.eval(`fetch("/logout", {method: "POST", body: new URLSearchParams(new FormData(document.querySelector("form.account")))})`)
	b.sees("Your sign-in has ended")
	b.eval(fmt.Sprintf(`fetch("/login", {method: "POST", body: new URLSearchParams({email: "owner@example.com", password: %q})})`,
		testPassword))
	b.until("the notice to go", `!document.querySelector("#poll-trouble")`)
	// The page's forms work under the new sign-in, and sending one keeps the note in another.
	b.eval(`[...document.querySelectorAll(".reject")].at(-1).click()`)
	b.sees("Rejected.")
	if typed := b.text(note); typed != "Half a thought" {
		t.Errorf("the note is now %q", typed)
	}
}

func TestAuditFiltersFollowTheZoneBackAndAPhone(t *testing.T) {
	owner := start(t).signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	callText(t.Context(), connect(t, owner.url+"/mcp/"+owner.slug+"/sample-shop", owner.newAgent("Laptop").Token), "list_orders", "{}")

	b := newBrowser(t)
	b.do("moving to Tokyo", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
		return err
	}))
	b.signIn(owner.url, "owner@example.com")
	b.open(owner.url + "/t/acme/audit")
	b.sees("Times are in Asia/Tokyo", " JST")
	b.choose("[name=verdict]", "deny")
	b.sees("No record matches")
	b.eval("history.back()")
	b.sees("1 record")
	b.until("the filter to agree with the rows", `document.querySelector("[name=verdict]").value === ""`)

	b.press("Change the time zone")
	b.fill("#tz", "Asia/Kolkata")
	b.press("Save")
	b.sees("Times are in Asia/Kolkata", " IST")
	b.open(owner.url + "/t/acme/audit")
	b.do("resizing", chromedp.EmulateViewport(390, 800))
	b.until("the first record to be in view", `document.querySelector("#records tbody tr").getBoundingClientRect().bottom < 600`)
	b.open(owner.url + "/t/acme/admin-log")
	b.inspect("admin-log")
}
