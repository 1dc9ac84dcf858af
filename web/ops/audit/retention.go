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

// RecordSettingsSpec is what a team's records hold. What is left out stays as it is.
type RecordSettingsSpec struct {
	Arguments     string `json:"arguments,omitempty" jsonschema:"full or keys."`
	RetentionDays *int   `json:"retention_days,omitempty" jsonschema:"0 keeps records forever. A shorter period takes effect after a week."`
}

// SetRecordSettings changes what records hold from now on, and how long they stay.
func (s *Service) SetRecordSettings(
	ctx context.Context,
	actor core.Actor,
	spec RecordSettingsSpec,
) (settings models.RecordSettings, err error) {
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		team, err := tx.Info()
		if err != nil {
			return event, fmt.Errorf("load team: %w", err)
		}
		if settings, err = spec.applyTo(team.Keeping, tx.Now); err != nil {
			return event, err
		}
		if settings == team.Keeping {
			return event, nil
		}
		if err := tx.SetRecordSettings(settings); err != nil {
			return event, fmt.Errorf("store record settings: %w", err)
		}
		return models.AdminEvent{
			Action:  "team.keeping",
			Subject: team.Name,
			Before:  describeRecordSettings(team.Keeping, tx.Now),
			After:   describeRecordSettings(settings, tx.Now),
		}, nil
	})
	return settings, err
}

func (spec RecordSettingsSpec) applyTo(settings models.RecordSettings, now time.Time) (models.RecordSettings, error) {
	switch spec.Arguments {
	case "":
	case "full", "keys":
		settings.KeysOnly = spec.Arguments == "keys"
	default:
		return settings, core.Invalidf("arguments", "Arguments are kept as full or keys.")
	}
	if spec.RetentionDays == nil {
		return settings, nil
	}
	days := *spec.RetentionDays
	if days < 0 || days > maxRetentionDays {
		return settings, core.Invalidf("retention_days", "The period must be between 1 and %d days, or 0 for no limit.", maxRetentionDays)
	}
	settings.Retention = settings.Toward(days, now, models.ShorteningDelay)
	return settings, nil
}

func describeRecordSettings(settings models.RecordSettings, now time.Time) string {
	text := "full arguments"
	if settings.KeysOnly {
		text = "keys only"
	}
	if days := settings.Days(now); days != 0 {
		text += fmt.Sprintf(", for %d days", days)
	} else {
		text += ", forever"
	}
	if settings.ShorterFrom != 0 && !settings.ShorterFrom.Passed(now) {
		text += fmt.Sprintf("; %d days from %s", settings.ShorterDays, settings.ShorterFrom.Time().Format(time.RFC3339))
	}
	return text
}

// PruneRecords deletes the records that are past their team's period or its plan's.
func (s *Service) PruneRecords(ctx context.Context) error {
	queue, err := s.store.TeamsWithRetention(ctx)
	if err != nil {
		return fmt.Errorf("list teams: %w", err)
	}
	var failures []error
	// A team goes to the back after each batch, so that one with many old records keeps no other waiting.
	for len(queue) > 0 && ctx.Err() == nil {
		teamID := queue[0]
		queue = queue[1:]
		var more bool
		err := s.store.Write(ctx, teamID, func(tx *models.TeamTx) (err error) {
			more, err = tx.PruneRecords(s.billed)
			return err
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("prune team %s: %w", teamID, err))
			continue
		}
		if more {
			queue = append(queue, teamID)
			time.Sleep(prunePause)
		}
	}
	return errors.Join(failures...)
}
