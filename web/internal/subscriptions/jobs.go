package subscriptions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/billing"
	"toolgate/models"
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

// ReviewPlans schedules each shorter history limit, and mails owners the warnings that they have not had yet.
func (s *Service) ReviewPlans(ctx context.Context) error {
	var failures []error
	after := ""
	for {
		teams, err := s.store.TeamsAfter(ctx, after, teamsPerPage)
		if err != nil {
			return errors.Join(append(failures, fmt.Errorf("list teams: %w", err))...)
		}
		for _, team := range teams {
			err := s.reviewPlan(ctx, team)
			if err != nil && !errors.Is(err, models.ErrNotFound) {
				failures = append(failures, fmt.Errorf("team %s: %w", team.ID, err))
			}
			after = team.ID
		}
		if len(teams) < teamsPerPage {
			return errors.Join(failures...)
		}
	}
}

func (s *Service) reviewPlan(ctx context.Context, team models.Team) (err error) {
	store := s.store.Team(ctx, team.ID)
	plans := s.biller.Plans
	if plans.History(team, s.store.Now()) != team.PlanHistory {
		if err := s.store.Write(ctx, team.ID, plans.SettleHistory); err != nil {
			return fmt.Errorf("apply the plan's history limit: %w", err)
		}
		if team, err = store.Info(); err != nil {
			return fmt.Errorf("load team: %w", err)
		}
	}
	if !s.mail.CanSend() {
		return nil
	}
	standing, err := plans.Standing(store, team, s.store.Now())
	if err != nil {
		return fmt.Errorf("read plan usage: %w", err)
	}
	return s.mailWarnings(ctx, team, standing.Warnings())
}

// mailWarnings sends each warning to each owner once.
func (s *Service) mailWarnings(ctx context.Context, team models.Team, warnings []billing.Warning) error {
	if len(warnings) == 0 {
		return nil
	}
	members, err := s.store.Team(ctx, team.ID).Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	link := "See Settings, then Billing, in the team's dashboard."
	if origin := s.mail.Origin(ctx); origin != "" {
		link = origin + billingPath(team)
	}
	var failures []error
	for _, member := range members {
		// Anyone can sign up under a stranger's address.
		if !member.Can(models.ManageBilling) || member.Verified == 0 {
			continue
		}
		for _, warning := range warnings {
			err := s.store.MailOnce(ctx, team.ID, warning.Occasion+" to "+member.ID, func() error {
				ctx, stop := context.WithTimeout(ctx, mailing.Timeout)
				defer stop()
				text := fmt.Sprintf("%s\n\n%s\n\nYou are receiving this as an owner of the team %s.\n", warning.Text, link, team.Slug)
				return s.mail.Send(ctx, member.Email, warning.Title, text)
			})
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
