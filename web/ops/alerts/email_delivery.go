package alerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models"
)

// mailsPerHour bounds how many alerts one team can make the operator's mail server send.
const mailsPerHour = 60

// sendEmail mails the recipients whom a delivery has yet to reach, and notes in it whom it reached and whom it skipped.
func (e *Engine) sendEmail(ctx context.Context, channel models.AlertChannel, delivery *models.AlertDelivery, alert event) error {
	if e.Mailer == nil {
		return &failure{why: NoMailServer}
	}
	store := e.Store.Team(ctx, channel.TeamID)
	members, err := store.Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	due, skipped := sortRecipients(channel, members, delivery)
	if len(due) == 0 && delivery.SentTo == "" {
		return &failure{why: strings.TrimSpace("None of the channel's recipients is an active member with a confirmed address. " +
			"Each confirms theirs on their account page. " + skipped)}
	}
	if len(due) > 0 {
		if err := e.takeMailAllowance(store); err != nil {
			return err
		}
		if problems := e.mailEach(ctx, due, delivery, alert); problems != "" {
			return &failure{why: strings.TrimSpace(problems + " " + skipped)}
		}
	}
	delivery.Detail = skipped
	return nil
}

func reached(delivery *models.AlertDelivery) []string {
	return strings.FieldsFunc(delivery.SentTo, func(r rune) bool { return r == '\n' })
}

// sortRecipients returns the addresses that are still to be mailed, and a sentence about those that cannot be.
func sortRecipients(channel models.AlertChannel, members []models.Member, delivery *models.AlertDelivery) (due []string, skipped string) {
	done := reached(delivery)
	var unfit []string
	for _, member := range members {
		if !slices.Contains(channel.MemberIDs, member.ID) || slices.Contains(done, member.Email) {
			continue
		}
		if why := models.WhyNoAlertMail(member); why != "" {
			unfit = append(unfit, fmt.Sprintf("%s (%s)", member.Email, why))
		} else {
			due = append(due, member.Email)
		}
	}
	if len(unfit) == 0 {
		return due, ""
	}
	return due, "Skipped " + strings.Join(unfit, ", ") + "."
}

func (e *Engine) takeMailAllowance(store *models.TeamStore) error {
	allowed, err := store.TakeMailAllowance(mailsPerHour)
	if err != nil {
		return fmt.Errorf("count mail: %w", err)
	}
	if allowed {
		return nil
	}
	now := e.Store.Now()
	return &failure{
		why:        fmt.Sprintf("The team has reached its limit of %d emails for this hour.", mailsPerHour),
		retryAfter: now.Truncate(time.Hour).Add(time.Hour).Sub(now),
		untried:    true,
	}
}

// mailEach gives each address a message of its own. It returns what went wrong, or "" if all were accepted.
func (e *Engine) mailEach(ctx context.Context, addresses []string, delivery *models.AlertDelivery, alert event) string {
	messages := make([]*gomail.Msg, len(addresses))
	for i, address := range addresses {
		messages[i] = e.Mailer.message(address, delivery.ID, alert)
	}
	var problems []string
	for i, err := range e.Mailer.sendEach(ctx, messages...) {
		if err == nil {
			delivery.SentTo += addresses[i] + "\n"
			continue
		}
		// The server's own words are for its operator, not for a tenant.
		e.Log.Warn("the mail server did not accept a message", "channel", delivery.ChannelID, "error", err)
		problem := "The mail server could not be used. Its operator can find the cause in Toolgate's log."
		if refused, ok := errors.AsType[*gomail.SendError](err); ok && refused.ErrorCode() != 0 {
			problem = fmt.Sprintf("The mail server refused the message with code %d for %s.", refused.ErrorCode(), addresses[i])
		}
		problems = append(problems, problem)
	}
	if len(problems) > 0 && delivery.SentTo != "" {
		problems = append(problems, "It has reached "+strings.Join(reached(delivery), ", ")+".")
	}
	return strings.Join(slices.Compact(problems), " ")
}
