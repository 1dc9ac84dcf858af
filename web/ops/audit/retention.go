package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

const (
	maxRetentionDays = 3650
	// prunePause leaves the lock to calls between batches.
	prunePause = 20 * time.Millisecond
)

// KeepingSpec is what a team's records hold. What is left out stays as it is.
type KeepingSpec struct {
	Arguments     string `json:"arguments,omitempty" jsonschema:"full or keys."`
	RetentionDays *int   `json:"retention_days,omitempty" jsonschema:"0 keeps records for ever. A shorter period takes effect after a week."`
}

// SetKeeping changes what records hold from now on, and how long they stay.
func (s *Service) SetKeeping(ctx context.Context, actor core.Actor, spec KeepingSpec) (keeping models.Keeping, err error) {
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		team, err := tx.Info()
		keeping = team.Keeping
		if err != nil {
			return event, err
		}
		switch spec.Arguments {
		case "":
		case "full", "keys":
			keeping.KeysOnly = spec.Arguments == "keys"
		default:
			return event, core.Invalidf("arguments", "Arguments are kept as full or keys.")
		}
		days := spec.RetentionDays
		if days != nil && (*days < 0 || *days > maxRetentionDays) {
			return event, core.Invalidf("retention_days", "The period must be between 1 and %d days, or 0 for ever.", maxRetentionDays)
		}
		if days != nil {
			keeping.Retention = keeping.Toward(*days, tx.Now, models.ShorteningDelay)
		}
		if keeping == team.Keeping {
			return event, nil
		}
		return models.AdminEvent{
				Action:  "team.keeping",
				Subject: team.Name,
				Before:  describeKeeping(team.Keeping, tx.Now),
				After:   describeKeeping(keeping, tx.Now),
			}, tx.SetKeeping(
				keeping,
			)
	})
	return keeping, err
}

func describeKeeping(k models.Keeping, now time.Time) string {
	text := map[bool]string{false: "full arguments", true: "keys only"}[k.KeysOnly] + ", for ever"
	if days := k.Days(now); days != 0 {
		text = fmt.Sprintf("%s for %d days", text[:len(text)-len(" for ever")], days)
	}
	if k.ShorterFrom != 0 && !k.ShorterFrom.Passed(now) {
		text += fmt.Sprintf("; %d days from %s", k.ShorterDays, k.ShorterFrom.Time().Format(time.RFC3339))
	}
	return text
}

// PruneRecords deletes the records that are past their team's period or its plan's.
func (s *Service) PruneRecords(ctx context.Context) error {
	teamIDs, err := s.store.TeamsWithRetention(ctx)
	failures := []error{err}
	// Teams take turns, so that one with a long past keeps no other waiting.
	for len(teamIDs) > 0 && ctx.Err() == nil {
		var more bool
		failures = append(failures, s.store.Write(ctx, teamIDs[0], func(tx *models.TeamTx) (err error) {
			more, err = tx.PruneRecords(s.billed)
			return err
		}))
		if more && failures[len(failures)-1] == nil {
			teamIDs = append(teamIDs, teamIDs[0])
			time.Sleep(prunePause)
		}
		teamIDs = teamIDs[1:]
	}
	return errors.Join(failures...)
}
