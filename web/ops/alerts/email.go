package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models"
)

// mailsPerHour bounds what one team can make the operator's mail server send.
const mailsPerHour = 60

// Mailer is the operator's mail server. It is their own choice, so it is not behind the egress guard.
type Mailer struct {
	Host    string
	Options []gomail.Option
	From    *mail.Address
}

// NoMailServer is what admins are told when the operator has set none.
const NoMailServer = "This Toolgate has no mail server. Its operator can set one with --smtp-url and --mail-from."

func (e *Engine) sendEmail(ctx context.Context, channel models.AlertChannel, id string, alert event) error {
	if e.Mailer == nil {
		return &failure{why: NoMailServer}
	}
	store := e.Store.Team(ctx, channel.TeamID)
	members, err := store.Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	// Anyone can sign up under a stranger's address, and must not be able to flood it.
	active := slices.DeleteFunc(members, func(m models.Member) bool { return m.Suspended != 0 || m.Verified == 0 })
	recipients := channel.Recipients(active)
	if len(recipients) == 0 {
		return &failure{
			why: "None of the channel's recipients is an active member with a confirmed address. " +
				"Each confirms theirs on their account page.",
		}
	}
	allowed, err := store.TakeMailAllowance(mailsPerHour)
	if err != nil {
		return fmt.Errorf("count mail: %w", err)
	}
	if !allowed {
		now := e.Store.Now()
		return &failure{
			why:        fmt.Sprintf("The team has reached its limit of %d emails for this hour.", mailsPerHour),
			retryAfter: now.Truncate(time.Hour).Add(time.Hour).Sub(now),
			untried:    true,
		}
	}
	err = e.Mailer.send(ctx, e.Mailer.message(recipients, id, alert))
	if err == nil {
		return nil
	}
	// The server's own words are for its operator, not for a tenant.
	e.Log.Warn("the mail server did not accept a message", "channel", channel.ID, "error", err)
	if refused, ok := errors.AsType[*gomail.SendError](err); ok && refused.ErrorCode() != 0 {
		return &failure{why: fmt.Sprintf("The mail server refused the message with code %d.", refused.ErrorCode())}
	}
	return &failure{why: "The mail server could not be used. Its operator can find the cause in Toolgate's log."}
}

// Send mails one person at once, with no outbox, so that a link in the text is never stored.
func (m *Mailer) Send(ctx context.Context, to, subject, text string) error {
	return m.send(ctx, m.compose([]string{to}, models.NewID("msg"), time.Now(), subject, text))
}

func (m *Mailer) message(recipients []string, id string, alert event) *gomail.Msg {
	return m.compose(recipients, id, alert.Timestamp, alert.Data.Title, fmt.Sprintf(
		"%s\n\n%s\n\nYou are receiving this as a member of the team %s. Its admins manage alerts under Settings, Alerts.\n",
		alert.Data.Text, alert.Data.URL, alert.Data.Team))
}

// compose writes plain text only, so that nothing in it can be HTML.
func (m *Mailer) compose(recipients []string, id string, date time.Time, subject, text string) *gomail.Msg {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.From)
	addresses := make([]*mail.Address, len(recipients))
	for i, recipient := range recipients {
		addresses[i] = &mail.Address{Address: recipient}
	}
	message.ToMailAddress(addresses...)
	message.Subject("[Toolgate] " + subject)
	message.SetDateWithValue(date)
	message.SetMessageIDWithValue(id + m.From.Address[strings.LastIndexByte(m.From.Address, '@'):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, text)
	return message
}

func (m *Mailer) send(ctx context.Context, message *gomail.Msg) error {
	client, err := gomail.NewClient(m.Host, append([]gomail.Option{gomail.WithTimeout(sendTimeout)}, m.Options...)...)
	if err != nil {
		return fmt.Errorf("set up mail client: %w", err)
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return fmt.Errorf("connect to mail server: %w", err)
	}
	// Once the server has the message, a failure to close the session is no reason to send it again.
	defer func() {
		_ = client.CloseWithSMTPClient(session)
		_ = session.Close()
	}()
	err = client.SendWithSMTPClient(session, message)
	if err != nil && !message.IsDelivered() {
		return fmt.Errorf("send mail: %w", err)
	}
	return nil
}
