package models

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// Billing is what Stripe last said of a team.
type Billing struct {
	Customer string
	// Subscription and Plan are empty unless the team subscribes.
	Subscription, Plan string
	Renews             Instant
	// Cancels is set once the subscription is due to end.
	Cancels Instant
	// GraceEnds is set while a payment is overdue.
	GraceEnds Instant
}

// SetBilling stores it. The plan's quota is part of every decision.
func (tx *TeamTx) SetBilling(b Billing) error {
	tx.changed = anythingChanged
	return tx.db.Exec(`UPDATE teams SET billing_customer = ?, billing_subscription = ?, billing_plan = ?, billing_renews = ?,
		billing_cancels = ?, billing_grace_ends = ? WHERE id = ?`,
		b.Customer, b.Subscription, b.Plan, b.Renews, b.Cancels, b.GraceEnds, tx.teamID).Error
}

// SetPlanHistory stores how long the plan keeps records.
func (tx *TeamTx) SetPlanHistory(r Retention) error {
	return tx.db.Exec("UPDATE teams SET plan_retention_days = ?, plan_shorter_days = ?, plan_shorter_from = ? WHERE id = ?",
		r.RetentionDays, r.ShorterDays, r.ShorterFrom, tx.teamID).Error
}

// LiftPlanHistories lets every team keep its records as long as it has chosen to.
func (s *Store) LiftPlanHistories(ctx context.Context) error {
	return s.db.Writer.WithContext(ctx).Exec(`UPDATE teams SET plan_retention_days = 0, plan_shorter_days = 0, plan_shorter_from = 0
		WHERE plan_retention_days > 0 OR plan_shorter_from > 0`).Error
}

// TeamOfCustomer finds the team that a Stripe customer pays for.
func (s *Store) TeamOfCustomer(ctx context.Context, customer string) (Team, error) {
	return sqldb.One[Team](s.db.Reader.WithContext(ctx).Where("billing_customer = ? AND billing_customer <> ''", customer))
}

// TeamsAfter returns a page of all teams, in the order of their ids.
func (s *Store) TeamsAfter(ctx context.Context, id string, limit int) ([]Team, error) {
	return sqldb.All[Team](s.db.Reader.WithContext(ctx).Where("id > ?", id).Order("id").Limit(limit))
}

// Usage is how much a team has of what plans limit.
type Usage struct{ Servers, Members, Calls int64 }

// Usage leaves out the sample server and suspended members. period names the count of calls.
func (t *TeamStore) Usage(period string) (usage Usage, err error) {
	// Hidden servers count too.
	usage.Servers, err = sqldb.Count(t.db.Model(&Server{}).Where("team_id = ? AND transport NOT IN (?, ?)", t.teamID, Sample, Builtin))
	if err != nil {
		return Usage{}, fmt.Errorf("counting servers: %w", err)
	}
	usage.Members, err = t.MembersWho(SeeTeam)
	if err != nil {
		return Usage{}, fmt.Errorf("counting members: %w", err)
	}
	usage.Calls, err = t.QuotaUsed(period)
	if err != nil {
		return Usage{}, fmt.Errorf("counting calls: %w", err)
	}
	return usage, nil
}

// BeginFetch numbers a reading of the team's state from Stripe, before it is made.
func (s *Store) BeginFetch(ctx context.Context, teamID string) (number int64, err error) {
	err = s.db.Writer.WithContext(ctx).Raw(`INSERT INTO billing_turns (team_id, begun, reconciled) VALUES (?, 1, ?)
		ON CONFLICT (team_id) DO UPDATE SET begun = billing_turns.begun + 1 RETURNING begun`, teamID, At(s.db.Now())).Scan(&number).Error
	return number, err
}

// AcceptFetch reports whether a reading may be stored: none that began later has been.
func (tx *TeamTx) AcceptFetch(number int64) (bool, error) {
	result := tx.db.Exec("UPDATE billing_turns SET applied = ? WHERE team_id = ? AND applied < ?", number, tx.teamID, number)
	return result.RowsAffected == 1, result.Error
}

// ClaimReconcile returns one replica the id of a paying or once-paying team that has
// not been reconciled within the interval, or ErrNotFound.
func (s *Store) ClaimReconcile(ctx context.Context, every time.Duration) (teamID string, err error) {
	due := At(s.db.Now().Add(-every))
	err = sqldb.RequireRow(s.db.Writer.WithContext(ctx).Raw(`UPDATE billing_turns SET reconciled = ? WHERE reconciled <= ? AND team_id =
		(SELECT team_id FROM billing_turns JOIN teams ON teams.id = team_id
			WHERE billing_customer <> '' AND reconciled <= ? ORDER BY reconciled LIMIT 1)
		RETURNING team_id`, At(s.db.Now()), due, due).Scan(&teamID))
	return teamID, err
}

// HoldBilling takes the team's lease on making changes at Stripe. release is nil if another has it.
func (s *Store) HoldBilling(ctx context.Context, teamID string, span time.Duration) (release func() error, err error) {
	now := s.db.Now()
	until := At(now.Add(span))
	taken := s.db.Writer.WithContext(ctx).Exec(`INSERT INTO billing_turns (team_id, held_until, reconciled) VALUES (?, ?, ?)
		ON CONFLICT (team_id) DO UPDATE SET held_until = excluded.held_until WHERE billing_turns.held_until <= ?`,
		teamID, until, At(now), At(now))
	if errors.Is(taken.Error, gorm.ErrForeignKeyViolated) {
		return nil, ErrNotFound
	}
	if taken.Error != nil || taken.RowsAffected == 0 {
		return nil, taken.Error
	}
	return func() error {
		return s.db.Writer.WithContext(context.WithoutCancel(ctx)).
			Exec("UPDATE billing_turns SET held_until = 0 WHERE team_id = ? AND held_until = ?", teamID, until).Error
	}, nil
}

type mailedWarning struct{ TeamID, Name string }

// MailOnce calls send unless some replica has done so under this name, and succeeded.
func (s *Store) MailOnce(ctx context.Context, teamID, name string, send func() error) error {
	if n, err := sqldb.Count(scoped[mailedWarning](s.Team(ctx, teamID)).Where("name = ?", name)); err != nil || n > 0 {
		return err
	}
	claim := s.db.Writer.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&mailedWarning{teamID, name})
	if claim.Error != nil || claim.RowsAffected == 0 {
		return claim.Error
	}
	if err := send(); err != nil {
		return errors.Join(
			err,
			s.db.Writer.WithContext(context.WithoutCancel(ctx)).
				Where("team_id = ? AND name = ?", teamID, name).
				Delete(&mailedWarning{}).
				Error,
		)
	}
	return nil
}
