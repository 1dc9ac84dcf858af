// Package billing holds the plans, their quotas, and all requests to Stripe. Stripe
// is the source of truth for who pays for what, and a team's row holds the last copy
// of it. It knows nothing of the proxy, of pages or of roles.
package billing

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"toolgate/models"
	"toolgate/models/ledger"
)

const (
	// Grace is how long a team keeps its plan after a payment has failed.
	Grace = 14 * 24 * time.Hour
	// HistoryNotice is how long a team is warned before its plan keeps less history.
	HistoryNotice = 30 * 24 * time.Hour
)

// Plan is a set of quotas. Plans differ in nothing else.
type Plan struct {
	ID, Name string
	// Calls are those forwarded in a calendar month, in UTC.
	Servers, Members, Calls int64
	HistoryDays             int
	// PriceIDs are the Stripe prices that buy the plan. The first is on sale; the
	// others are those that earlier subscribers still pay.
	PriceIDs []string
}

// Plans rise from the free one, which is first.
type Plans []Plan

// StandardPlans returns Free, Team and Business.
func StandardPlans(teamPrices, businessPrices []string) Plans {
	return Plans{
		{ID: "free", Name: "Free", Servers: 5, Members: 3, Calls: 10_000, HistoryDays: 7},
		{ID: "team", Name: "Team", Servers: 25, Members: 20, Calls: 500_000, HistoryDays: 90, PriceIDs: teamPrices},
		{ID: "business", Name: "Business", Servers: 200, Members: 200, Calls: 10_000_000, HistoryDays: 365, PriceIDs: businessPrices},
	}
}

// rank returns a plan's place, or 0, which is the free plan's, for an unknown id.
func (p Plans) rank(id string) int {
	return max(0, slices.IndexFunc(p, func(plan Plan) bool { return plan.ID == id }))
}

// Subscribed returns the plan that a team has bought, in force or not.
func (p Plans) Subscribed(b models.Billing) Plan { return p[p.rank(b.Plan)] }

// InForce goes by the clock, so that a plan ends on time with no word from Stripe.
func (p Plans) InForce(b models.Billing, now time.Time) Plan {
	if b.Cancels.Passed(now) || b.GraceEnds.Passed(now) {
		return p[0]
	}
	return p.Subscribed(b)
}

// Month names the period of the call quota that a time falls in, and returns its end.
func Month(now time.Time) (name string, ends time.Time) {
	now = now.UTC()
	return now.Format("2006-01"), time.Date(now.Year(), now.Month()+1, 1, 0, 0, 0, 0, time.UTC)
}

// Day formats a date for people.
func Day(t time.Time) string { return t.UTC().Format("January 2, 2006") }

// Allowance is a team's call quota, with the time until which the clock cannot change it.
type Allowance struct {
	ledger.Quota
	Until time.Time
}

// Allowance returns the call quota in force.
func (p Plans) Allowance(b models.Billing, now time.Time) *Allowance {
	plan := p.InForce(b, now)
	month, ends := Month(now)
	allowance := &Allowance{Until: ends, Quota: ledger.Quota{Period: month, Ends: ends, Calls: plan.Calls, Reason: fmt.Sprintf(
		"The team has used the %s calls a month of its %s plan in Toolgate. "+
			"The count starts again on %s (UTC), and an owner can change the plan under Settings, Billing.",
		humanize.Comma(plan.Calls),
		plan.Name,
		Day(ends),
	)}}
	for _, change := range []models.Instant{b.Cancels, b.GraceEnds} {
		if change.Time().After(now) && change.Time().Before(allowance.Until) {
			allowance.Until = change.Time()
		}
	}
	return allowance
}

// History returns how long a team's plan keeps records from now on. It lengthens at
// once, and shortens after HistoryNotice unless the team never had a record to lose.
func (p Plans) History(team models.Team, now time.Time) models.Retention {
	days := p.InForce(team.Billing, now).HistoryDays
	if team.LastSeq == 0 && team.PlanHistory == (models.Retention{}) {
		return models.Retention{RetentionDays: days}
	}
	return team.PlanHistory.Toward(days, now, HistoryNotice)
}

// SettleHistory stores what History returns.
func (p Plans) SettleHistory(tx *models.TeamTx) error {
	team, err := tx.Info()
	if err != nil {
		return fmt.Errorf("load the team: %w", err)
	}
	return tx.SetPlanHistory(p.History(team, tx.Now))
}
