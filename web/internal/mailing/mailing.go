// Package mailing sends mail that links to this Toolgate. It knows nothing of
// what the messages say.
package mailing

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"toolgate/models/background"
	"toolgate/proxy/site"
	"toolgate/web/ops/alerts"
)

// Timeout is how long sending one message may take.
const Timeout = 30 * time.Second

// Sender sends through the operator's mail server, if there is one.
type Sender struct {
	mailer  func() *alerts.Mailer
	site    site.Site
	log     *slog.Logger
	pending sync.WaitGroup
}

// New returns a Sender. mailer returns nil when there is no mail server.
func New(mailer func() *alerts.Mailer, site site.Site, log *slog.Logger) *Sender {
	return &Sender{mailer: mailer, site: site, log: log}
}

// Origin returns where links in mail lead, or "" if that is unknown. It is never
// the Host header, with which a stranger could have a reset link point at themselves.
func (s *Sender) Origin(ctx context.Context) string {
	listening, ok := ctx.Value(http.LocalAddrContextKey).(net.Addr)
	if ok && s.site.Local {
		return "http://" + listening.String()
	}
	return s.site.PublicURL
}

// CanSend reports whether the operator has set a mail server.
func (s *Sender) CanSend() bool { return s.mailer() != nil }

// CanSendLinks reports whether people can be sent links.
func (s *Sender) CanSendLinks(ctx context.Context) bool {
	return s.CanSend() && s.Origin(ctx) != ""
}

// Send mails one person. The caller has checked CanSend or CanSendLinks.
func (s *Sender) Send(ctx context.Context, to, subject, text string) error {
	return s.mailer().Send(ctx, to, subject, text)
}

// SendLater runs send in the background, so that the timing of a reply reveals nothing.
func (s *Sender) SendLater(ctx context.Context, send func(context.Context) error) {
	if !s.CanSendLinks(ctx) {
		return
	}
	s.pending.Go(func() {
		defer background.Recover(s.log, "send mail")
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
		defer stop()
		if err := send(ctx); err != nil {
			s.log.Warn("mail about an account was not sent", "error", err)
		}
	})
}

// Wait returns once all that SendLater started has ended.
func (s *Sender) Wait() { s.pending.Wait() }
