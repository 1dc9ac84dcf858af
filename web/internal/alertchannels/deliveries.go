package alertchannels

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/alerts"
)

// manualSendsPerHour bounds a team's tests and retries, on each replica.
const manualSendsPerHour = 120

// Alerts returns the engine that the jobs drive.
func (s *Service) Alerts() *alerts.Engine { return s.engine }

// DeliveryFilter selects entries of the delivery log. Empty fields match all.
type DeliveryFilter struct {
	ChannelID string
	Status    models.DeliveryStatus
	Before    models.Instant
	Limit     int
}

// AlertDeliveries lists the log, newest first, with the Before of the next page if there is one.
func (s *Service) AlertDeliveries(
	ctx context.Context,
	actor core.Actor,
	filter DeliveryFilter,
) (deliveries []models.AlertDelivery, next models.Instant, err error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, 0, err
	}
	known := []models.DeliveryStatus{
		models.DeliveryWaiting, models.Delivered, models.PartlyDelivered, models.DeliverySkipped, models.DeliveryFailed,
	}
	if filter.Status != "" && !slices.Contains(known, filter.Status) {
		return nil, 0, &core.Error{Kind: core.Malformed, Field: "status", Message: "The status must be " + core.AnyOf(known) + "."}
	}
	deliveries, err = core.Read(ctx, s.store, actor).AlertDeliveries(filter.ChannelID, filter.Status, filter.Before, filter.Limit+1)
	if err != nil {
		return nil, 0, fmt.Errorf("list deliveries: %w", err)
	}
	if len(deliveries) <= filter.Limit {
		return deliveries, 0, nil
	}
	return deliveries[:filter.Limit], deliveries[filter.Limit-1].Created, nil
}

// TestAlertChannel sends a test and waits for it. The delivery says how it went.
func (s *Service) TestAlertChannel(ctx context.Context, actor core.Actor, id string) (models.AlertDelivery, error) {
	channel, err := s.AlertChannel(ctx, actor, id)
	if err != nil {
		return models.AlertDelivery{}, err
	}
	return s.engine.Test(ctx, actor.Team, channel, func(delivery models.AlertDelivery) error {
		return s.sendManually(ctx, actor, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
			if err := tx.EnqueueAlert(delivery); err != nil {
				return event, fmt.Errorf("queue alert: %w", err)
			}
			return models.AdminEvent{Action: "alert_channel.test", Subject: channel.Name}, nil
		})
	})
}

// RetryAlertDelivery makes a delivery due at once, unless it would be pointless.
func (s *Service) RetryAlertDelivery(ctx context.Context, actor core.Actor, id string) error {
	return s.sendManually(ctx, actor, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		delivery, err := tx.AlertDelivery(id)
		if err != nil {
			return event, fmt.Errorf("load delivery: %w", err)
		}
		channel, err := activeChannel(tx, delivery.ChannelID)
		if err != nil {
			return event, err
		}
		if err := checkRetry(tx, channel, delivery); err != nil {
			return event, err
		}
		if err := tx.RetryAlertDelivery(id); err != nil {
			return event, fmt.Errorf("retry delivery: %w", err)
		}
		return models.AdminEvent{Action: "alert_delivery.retry", Subject: channel.Name + ": " + delivery.Title}, nil
	})
}

func checkRetry(tx *models.TeamTx, channel models.AlertChannel, delivery models.AlertDelivery) error {
	settled, err := alerts.AboutSettledRequest(&tx.TeamStore, delivery)
	switch {
	case err != nil:
		return err
	case settled:
		return &core.Error{Kind: core.Conflict, Message: "The request is no longer waiting, so there is nothing to send."}
	case channel.Kind == models.EmailChannel && delivery.Status == models.Delivered:
		return &core.Error{Kind: core.Conflict, Message: "This email has already reached every recipient."}
	}
	return nil
}

// RetryAlertStream ends the back-off of a channel's stream of records.
func (s *Service) RetryAlertStream(ctx context.Context, actor core.Actor, id string) error {
	return s.sendManually(ctx, actor, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		channel, err := activeChannel(tx, id)
		if err != nil {
			return event, err
		}
		if !channel.Wants(models.RecordsTopic) {
			return event, core.Invalidf("", "This channel does not stream records.")
		}
		if err := tx.RetryAlertStream(id); err != nil {
			return event, fmt.Errorf("retry record stream: %w", err)
		}
		return models.AdminEvent{Action: "alert_stream.retry", Subject: channel.Name}, nil
	})
}

func activeChannel(tx *models.TeamTx, id string) (models.AlertChannel, error) {
	channel, err := tx.AlertChannel(id)
	if err != nil {
		return channel, fmt.Errorf("load channel: %w", err)
	}
	if channel.Paused {
		return channel, &core.Error{Kind: core.Conflict, Message: "The channel is paused. Resume it first."}
	}
	return channel, nil
}

func (s *Service) sendManually(ctx context.Context, actor core.Actor, apply func(*models.TeamTx) (models.AdminEvent, error)) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if event, err = apply(tx); err != nil {
			return event, err
		}
		return event, s.manualSends.Take(actor.Team.ID, manualSendsPerHour, tx.Now)
	})
}
