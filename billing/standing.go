package billing

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"toolgate/models"
)

const warnAtPercent = 80

// Topic is what a meter measures or a warning is about.
type Topic string

// The topics.
const (
	Servers Topic = "servers"
	Members Topic = "members"
	Calls   Topic = "calls"
	Payment Topic = "payment"
	History Topic = "history"
)

// Meter is the use of one quota.
type Meter struct {
	Topic       Topic
	Used, Limit int64
}

// Near reports whether the team should be warned.
func (m Meter) Near() bool { return m.Used*100 >= m.Limit*warnAtPercent }

// Full reports whether no more can be had.
func (m Meter) Full() bool { return m.Used >= m.Limit }

// Standing is where a team stands against its plan, at one time.
type Standing struct {
	Team models.Team
	// Plan is the one in force, which is Subscribed unless that has lapsed.
	Plan, Subscribed        Plan
	Servers, Members, Calls Meter
	Now, MonthEnds          time.Time
}

// Standing reads a team's usage.
func (p Plans) Standing(store *models.TeamStore, team models.Team, now time.Time) (Standing, error) {
	plan := p.InForce(team.Billing, now)
	month, ends := Month(now)
	usage, err := store.Usage(month)
	if err != nil {
		return Standing{}, fmt.Errorf("load the team's usage: %w", err)
	}
	return Standing{Team: team, Plan: plan, Subscribed: p.Subscribed(team.Billing), Now: now, MonthEnds: ends,
		Servers: Meter{Servers, usage.Servers, plan.Servers}, Members: Meter{Members, usage.Members, plan.Members},
		Calls: Meter{Calls, usage.Calls, plan.Calls}}, nil
}

// Status is the state of a team's subscription.
type Status string

// The states.
const (
	Unsubscribed Status = "none"
	Active       Status = "active"
	Cancelling   Status = "cancelling"
	PastDue      Status = "past_due"
	// Lapsed is past due, and past the grace period.
	Lapsed Status = "lapsed"
)

// Status returns the state of the subscription.
func (s Standing) Status() Status {
	switch b := s.Team.Billing; {
	case b.Subscription == "" || b.Cancels.Passed(s.Now):
		return Unsubscribed
	case b.GraceEnds.Passed(s.Now):
		return Lapsed
	case b.GraceEnds != 0:
		return PastDue
	case b.Cancels != 0:
		return Cancelling
	}
	return Active
}

// Warning is something about its plan that a team should act on.
type Warning struct {
	Topic       Topic
	Title, Text string
	// Urgent warnings report something that has stopped working.
	Urgent bool
	// Occasion stays the same for as long as it is the same news.
	Occasion string
}

// Warnings lists all that apply.
func (s Standing) Warnings() (warnings []Warning) {
	add := func(topic Topic, urgent bool, occasion, title, format string, args ...any) {
		warnings = append(warnings, Warning{Topic: topic, Urgent: urgent, Title: title, Text: fmt.Sprintf(format, args...),
			Occasion: fmt.Sprint(topic, " ", urgent, " ", occasion)})
	}
	if warning, overdue := s.paymentWarning(); overdue {
		add(Payment, warning.Urgent, s.Team.Billing.GraceEnds.Time().String(), warning.Title, "%s", warning.Text)
	}
	month, _ := Month(s.Now)
	if s.Calls.Full() {
		add(
			Calls,
			true,
			s.Plan.ID+month,
			"This month's calls are used up",
			"The %s plan's %s calls a month are used up, so calls are denied until %s.",
			s.Plan.Name,
			humanize.Comma(s.Calls.Limit),
			Day(s.MonthEnds),
		)
	} else if s.Calls.Near() {
		add(Calls, false, s.Plan.ID+month, "This month's calls are running out",
			"The team has used %s of the %s plan's %s calls a month. Past that, calls are denied until %s.",
			humanize.Comma(s.Calls.Used), s.Plan.Name, humanize.Comma(s.Calls.Limit), Day(s.MonthEnds))
	}
	for _, meter := range []Meter{s.Servers, s.Members} {
		title := "The plan's " + string(meter.Topic) + " are running out"
		if meter.Used > meter.Limit {
			add(
				meter.Topic,
				false,
				s.Plan.ID,
				title,
				"The team has %d %s and the %s plan includes %d. All keep working, but no more can be added.",
				meter.Used,
				meter.Topic,
				s.Plan.Name,
				meter.Limit,
			)
		} else if meter.Near() {
			add(
				meter.Topic,
				false,
				s.Plan.ID,
				title,
				"The team has %d of the %s plan's %d %s.",
				meter.Used,
				s.Plan.Name,
				meter.Limit,
				meter.Topic,
			)
		}
	}
	history := s.Team.PlanHistory
	own := s.Team.Chosen()
	if from := history.ShorterFrom.Time(); from.After(s.Now) && (own == 0 || own > history.ShorterDays) {
		add(History, false, from.String(), "The audit log will be shortened",
			"The %s plan keeps %d days of history. From %s, older records will be deleted. Export them or change the plan before then.",
			s.Plan.Name, history.ShorterDays, Day(from))
	}
	return warnings
}

// paymentWarning does not promise that paying keeps a plan that has been cancelled.
func (s Standing) paymentWarning() (warning Warning, overdue bool) {
	state := s.Team.Billing
	switch s.Status() {
	case PastDue:
		warning.Title = "A payment failed"
		warning.Text = fmt.Sprintf("A payment for the %s plan failed.", s.Subscribed.Name)
		if state.Cancels == 0 || state.Cancels > state.GraceEnds {
			warning.Text += fmt.Sprintf(" Unless it is paid by %s, the team moves to the free plan.", Day(state.GraceEnds.Time()))
		}
	case Lapsed:
		warning.Urgent = true
		warning.Title = "The team is on the free plan"
		warning.Text = fmt.Sprintf("A payment for the %s plan is overdue, so the team is on the %s plan until it is paid.",
			s.Subscribed.Name, s.Plan.Name)
	default:
		return warning, false
	}
	if state.Cancels != 0 {
		warning.Text += fmt.Sprintf(" The subscription is cancelled, and ends on %s.", Day(state.Cancels.Time()))
	}
	return warning, true
}
