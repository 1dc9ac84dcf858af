package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"toolgate/web/ops/alerts/mailtest"
)

type postbox struct {
	*mailtest.Postbox
	last *atomic.Pointer[string]
}

// newPostbox also returns the flags that lead to it.
func newPostbox(t *testing.T) (postbox, []string) {
	server := mailtest.New(t)
	box := postbox{server, &server.Last}
	return box, []string{"--smtp-url", "smtp://" + box.Address.String(), "--mail-from", "Toolgate <gate@example.com>"}
}

func awaitLetter(t *testing.T, box postbox, to, words string) (letter mailtest.Letter) {
	t.Helper()
	eventually(t, "mail to "+to+" with "+words, func() (found bool) {
		letter, found = box.Take(to, words)
		return found
	})
	return letter
}

// confirmAddress follows the link that signing up mailed, without a browser.
func (m team) confirmAddress(box postbox, email string) {
	m.t.Helper()
	jar, err := cookiejar.New(nil)
	must(m.t, err)
	submit := func(path string, form url.Values) string {
		response, err := (&http.Client{Jar: jar}).PostForm(m.url+path, form)
		must(m.t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(m.t, err)
		return string(page)
	}
	_, token, _ := strings.Cut(awaitLetter(m.t, box, email, "Confirm").Link(), "token=")
	csrf := hiddenField(m.t, submit("/login", url.Values{"email": {email}, "password": {testPassword}}), "csrf")
	contains(m.t, submit("/account/verify", url.Values{"csrf": {csrf}, "token": {token}}), "Your address is confirmed")
}

func TestWaitingMailSurvivesACrash(t *testing.T) {
	box, flags := newPostbox(t)
	flags = append(flags, "--data", t.TempDir(), "--approval-hold", "0s")
	acme := start(t, flags...).signUp("owner@example.com")
	acme.confirmAddress(box, "owner@example.com")
	box.Full.Store(true)
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	contains(
		t,
		string(
			acme.api(
				http.StatusUnprocessableEntity,
				"POST /alerts/channels",
				`{"name":"Mail","kind":"email","recipients":["stranger@example.com"]}`,
			),
		),
		"only to members",
	)
	acme.api(http.StatusCreated, "POST /alerts/channels", `{"name":"Mail","kind":"email"}`)
	callText(
		t.Context(),
		connect(t, acme.url+"/mcp/"+acme.slug+"/sample-shop", acme.newAgent("bot").Token),
		"delete_product",
		`{"product_id":"p1"}`,
	)
	eventually(t, "the refusal", func() bool {
		return strings.Contains(string(acme.api(http.StatusOK, "GET /alerts/deliveries", "")), "code 452")
	})
	acme.kill()
	box.Full.Store(false)
	start(t, flags...)
	contains(t, awaitLetter(t, box, "owner@example.com", "delete_product").Text, "/t/"+acme.slug+"/approvals/")
}

func TestBadMailSettingsAreNamedWithoutThePassword(t *testing.T) {
	for flags, want := range map[mailFlags]string{
		{"http://u:hunter2@host", "a@example.com"}: "--smtp-url", {"", "a@example.com"}: "--smtp-url",
		{"smtp://u:hunter2@host", ""}: "--mail-from",
	} {
		if _, err := flags.mailer(); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v gave %v", flags, err)
		}
	}
}

func TestAlertsInABrowser(t *testing.T) {
	b := newBrowser(t)
	box, flags := newPostbox(t)
	acme := start(t, append(flags, "--approval-hold", "0s")...).signUp("owner@example.com")
	var verifier atomic.Pointer[webhooks.Webhook]
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if known := verifier.Load(); known == nil || known.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer receiver.Close()
	b.signIn(acme.url, "owner@example.com")
	b.press("Settings")
	b.press("Alerts")
	b.inspect("alerts-empty")
	b.press("Add email")
	b.press("Add the channel")
	b.press("Send a test")
	b.sees("The test was not delivered.", "confirmed address")
	acme.confirmAddress(box, "owner@example.com")
	b.press("Retry")
	b.until("the retry to arrive", `!document.querySelector("#deliveries .tag:not(.good)")`)
	b.press("Send a test")
	b.sees("The test was delivered.")
	b.press("Alerts")
	b.press("Add a webhook")
	b.fill("#url", receiver.URL)
	b.press("Every record")
	b.press("Add the channel")
	secret, err := webhooks.NewWebhook(b.text("#new-secret"))
	must(t, err)
	b.inspect("alerts-channel")
	b.press("Send a test")
	b.sees("The test was not delivered.", "401")
	verifier.Store(secret)
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	callText(
		t.Context(),
		connect(t, acme.url+"/mcp/"+acme.slug+"/sample-shop", acme.newAgent("bot").Token),
		"delete_product",
		`{"product_id":"p1"}`,
	)
	eventually(t, "the alert", func() bool {
		return strings.Contains(string(acme.api(http.StatusOK, "GET /alerts/deliveries?status=delivered", "")), "approval.requested")
	})
	b.press("Alerts")
	b.inspect("alerts")
	b.press("Retry")
	b.sees("2 attempts")
	b.until("the retry to arrive", `!document.querySelector("#deliveries .tag:not(.good)")`)
}
