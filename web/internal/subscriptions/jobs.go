package subscriptions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/mailing"
	"toolgate/web/ops/jobs"
)

const (
	planReviewInterval = 5 * time.Minute
	teamsPerPage       = 200
)

// Jobs lists the scheduled work.
func (s *Service) Jobs() []jobs.Job {
	if !s.Billed() {
		return []jobs.Job{{Name: "lift the plans' limits on history", Run: s.LiftPlans}}
	}
	return []jobs.Job{
		{Name: "follow Stripe", Every: time.Minute, Run: s.FollowStripe},
		{Name: "review plans", Every: planReviewInterval, Run: s.ReviewPlans},
	}
}

// LiftPlans forgets the plans' limits on history, since without billing records pile
// up, and turning it on again must warn again.
func (s *Service) LiftPlans(ctx context.Context) error { return s.store.LiftPlanHistories(ctx) }

// FollowStripe reads the prices and the subscriptions that are due.
func (s *Service) FollowStripe(ctx context.Context) error {
	return errors.Join(s.biller.RefreshPrices(ctx), s.biller.Reconcile(ctx))
}

// ReviewPlans starts the notice of each history that is to shorten, and mails what owners have not been told.
func (s *Service) ReviewPlans(ctx context.Context) error {
	var failures []error
	for after := ""; ; {
		teams, err := s.store.TeamsAfter(ctx, after, teamsPerPage)
		for _, team := range teams {
			if err := core.IfMissing(s.reviewPlan(ctx, team), nil); err != nil {
				failures = append(failures, fmt.Errorf("team %s: %w", team.ID, err))
			}
			after = team.ID
		}
		if err != nil || len(teams) < teamsPerPage {
			return errors.Join(append(failures, err)...)
		}
	}
}

func (s *Service) reviewPlan(ctx context.Context, team models.Team) (err error) {
	store := s.store.Team(ctx, team.ID)
	plans := s.biller.Plans
	if plans.History(team, s.store.Now()) != team.PlanHistory {
		if err = s.store.Write(ctx, team.ID, plans.SettleHistory); err == nil {
			team, err = store.Info()
		}
	}
	if err != nil || !s.mail.CanSend() {
		return err
	}
	standing, err := plans.Standing(store, team, s.store.Now())
	warnings := standing.Warnings()
	if err != nil || len(warnings) == 0 {
		return err
	}
	members, err := store.Members()
	for _, member := range members {
		// Anyone can sign up under a stranger's address.
		if !member.Can(models.ManageBilling) || member.Verified == 0 {
			continue
		}
		for _, warning := range warnings {
			err = errors.Join(err, s.store.MailOnce(ctx, team.ID, warning.Occasion+" to "+member.ID, func() error {
				ctx, stop := context.WithTimeout(ctx, mailing.Timeout)
				defer stop()
				return s.mail.Send(ctx, member.Email, warning.Title, fmt.Sprintf("%s\n\n%s\n\nYou get this as an owner of the team %s.\n",
					warning.Text, s.mail.Origin(ctx)+billingPath(team), team.Slug))
			}))
		}
	}
	return err
}
