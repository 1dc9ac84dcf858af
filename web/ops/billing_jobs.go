package ops

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"toolgate/models"
)

const (
	planReviewInterval = 5 * time.Minute
	teamsPerPage       = 200
)

func (s *Service) runBillingJobs(ctx context.Context) {
	if !s.Billed() {
		if err := s.LiftPlans(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("the plans' limits on history were not lifted", "error", err)
		}
		return
	}
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, "follow Stripe", jobInterval, s.FollowStripe) })
	jobs.Go(func() { s.repeat(ctx, "review plans", planReviewInterval, s.ReviewPlans) })
	jobs.Wait()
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
			if err := ifMissing(s.reviewPlan(ctx, team), nil); err != nil {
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
	store, plans := s.store.Team(ctx, team.ID), s.biller.Plans
	if plans.History(team, s.store.Now()) != team.PlanHistory {
		if err = s.store.Write(ctx, team.ID, plans.SettleHistory); err == nil {
			team, err = store.Info()
		}
	}
	if err != nil || s.Mailer == nil {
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
				ctx, stop := context.WithTimeout(ctx, mailTime)
				defer stop()
				return s.Mailer.Send(ctx, member.Email, warning.Title, fmt.Sprintf("%s\n\n%s\n\nYou get this as an owner of the team %s.\n",
					warning.Text, s.mailOrigin(ctx)+billingPath(team), team.Slug))
			}))
		}
	}
	return err
}
