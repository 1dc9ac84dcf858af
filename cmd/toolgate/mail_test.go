package main

import (
	"io"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// postbox is a mail server. While it is full it refuses every recipient.
type postbox struct {
	full atomic.Bool
	last atomic.Pointer[string]
}

func (*postbox) Reset()                               {}
func (*postbox) Logout() error                        { return nil }
func (*postbox) Mail(string, *smtp.MailOptions) error { return nil }

func (p *postbox) Rcpt(string, *smtp.RcptOptions) error {
	if p.full.Load() {
		return &smtp.SMTPError{Code: 452, Message: "full"}
	}
	return nil
}

func (p *postbox) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	p.last.Store(new(message.Header.Get("To") + "\n" + string(body)))
	return err
}

// newPostbox also gives the flags that lead to it.
func newPostbox(t *testing.T) (*postbox, []string) {
	box := new(postbox)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return box, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return box, []string{"--smtp-url", "smtp://" + listener.Addr().String(), "--mail-from", "Toolgate <gate@example.com>"}
}

func TestWaitingMailSurvivesACrash(t *testing.T) {
	box, flags := newPostbox(t)
	box.full.Store(true)
	flags = append(flags, "--data", t.TempDir(), "--approval-hold", "0s")
	acme := start(t, flags...).signUp("ada@example.com")
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	contains(t, string(acme.api(http.StatusUnprocessableEntity, "POST /alerts/channels", `{"name":"Mail","kind":"email","recipients":["stranger@example.com"]}`)), "only to members")
	acme.api(http.StatusCreated, "POST /alerts/channels", `{"name":"Mail","kind":"email"}`)
	callText(t.Context(), connect(t, acme.url+"/mcp/"+acme.slug+"/sample-shop", acme.newAgent("bot").Token), "delete_product", `{"product_id":"p1"}`)
	eventually(t, "the refusal", func() bool {
		return strings.Contains(string(acme.api(http.StatusOK, "GET /alerts/deliveries", "")), "code 452")
	})
	acme.kill()
	box.full.Store(false)
	start(t, flags...)
	eventually(t, "the mail", func() bool { return box.last.Load() != nil })
	contains(t, *box.last.Load(), "ada@example.com", "delete_product", "/t/"+acme.slug+"/approvals/")
}

func TestBadMailSettingsAreNamedWithoutThePassword(t *testing.T) {
	for flags, want := range map[mailFlags]string{
		{"http://u:hunter2@host", "a@example.com"}: "--smtp-url", {"", "a@example.com"}: "--smtp-url", {"smtp://u:hunter2@host", ""}: "--mail-from",
	} {
		if _, err := flags.mailer(); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v gave %v", flags, err)
		}
	}
}

func TestAlertsInABrowser(t *testing.T) {
	b := newBrowser(t)
	_, flags := newPostbox(t)
	acme := start(t, append(flags, "--approval-hold", "0s")...).signUp("ada@example.com")
	var verifier atomic.Pointer[webhooks.Webhook]
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if known := verifier.Load(); known == nil || known.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer receiver.Close()
	b.signIn(acme.url, "ada@example.com")
	b.press("Settings")
	b.press("Alerts")
	b.inspect("alerts-empty")
	b.press("Add email")
	b.press("Add the channel")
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
	callText(t.Context(), connect(t, acme.url+"/mcp/"+acme.slug+"/sample-shop", acme.newAgent("bot").Token), "delete_product", `{"product_id":"p1"}`)
	eventually(t, "the alert", func() bool {
		return strings.Contains(string(acme.api(http.StatusOK, "GET /alerts/deliveries?status=delivered", "")), "approval.requested")
	})
	b.press("Alerts")
	b.inspect("alerts")
	b.press("Retry")
	b.sees("2 attempts")
	b.until("the retry to arrive", `!document.querySelector("#deliveries .tag:not(.good)")`)
}
