package alerts

import (
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models"
)

// Mailer is the operator's mail server. It is their own choice, so it is not behind the egress guard.
type Mailer struct {
	Host    string
	Options []gomail.Option
	From    *mail.Address
}

// NoMailServer is what admins are told when the operator has set none.
const NoMailServer = "This Toolgate has no mail server. Its operator can set one with --smtp-url and --mail-from."

// Send mails one person at once, with no outbox, so that a link in the text is never stored.
func (m *Mailer) Send(ctx context.Context, to, subject, text string) error {
	return m.sendEach(ctx, m.compose(to, models.NewID("msg"), time.Now(), subject, text))[0]
}

func (m *Mailer) message(to, id string, alert event) *gomail.Msg {
	return m.compose(to, id, alert.Timestamp, alert.Data.Title, fmt.Sprintf(
		"%s\n\n%s\n\nYou are receiving this as a member of the team %s. Its admins manage alerts under Settings, Alerts.\n",
		alert.Data.Text, alert.Data.URL, alert.Data.Team))
}

// compose writes plain text only, so that nothing in it can be HTML.
func (m *Mailer) compose(to, id string, date time.Time, subject, text string) *gomail.Msg {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.From)
	message.ToMailAddress(&mail.Address{Address: to})
	message.Subject("[Toolgate] " + subject)
	message.SetDateWithValue(date)
	message.SetMessageIDWithValue(id + m.From.Address[strings.LastIndexByte(m.From.Address, '@'):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, text)
	return message
}

// sendEach sends messages in one session, and returns each one's error. One that is refused does not stop the rest.
func (m *Mailer) sendEach(ctx context.Context, messages ...*gomail.Msg) []error {
	client, err := gomail.NewClient(m.Host, append([]gomail.Option{gomail.WithTimeout(sendTimeout)}, m.Options...)...)
	if err != nil {
		return slices.Repeat([]error{fmt.Errorf("set up mail client: %w", err)}, len(messages))
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return slices.Repeat([]error{fmt.Errorf("connect to mail server: %w", err)}, len(messages))
	}
	// Once the server has a message, a failure to close the session is no reason to send it again.
	defer func() {
		_ = client.CloseWithSMTPClient(session)
		_ = session.Close()
	}()
	failures := make([]error, len(messages))
	for i, message := range messages {
		if i > 0 && ctx.Err() != nil {
			failures[i] = ctx.Err()
		} else if err := client.SendWithSMTPClient(session, message); err != nil && !message.IsDelivered() {
			failures[i] = fmt.Errorf("send mail: %w", err)
		}
	}
	return failures
}
