package ops

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/web/ops/alerts"
)

const (
	findEvery        = 2 * time.Second
	dispatchEvery    = 500 * time.Millisecond
	sweepAlertsEvery = 15 * time.Minute
	// sendsByHand bounds a team's tests and retries in an hour, on each replica.
	sendsByHand = 120
)

// alerting is the engine with what operations keep beside it.
type alerting struct {
	*alerts.Engine
	byHand *throttle
}

func newAlerting(gateway *proxy.Proxy, settings Settings) alerting {
	return alerting{alerts.New(alerts.Config{Store: gateway.Store, Guard: settings.Guard, Mailer: settings.Mailer, Metrics: gateway.Metrics,
		Log: gateway.Log, PublicURL: gateway.Site.PublicURL, Limits: agentLimits}), newThrottle(time.Hour)}
}

// Alerts gives the engine that RunJobs drives.
func (s *Service) Alerts() *alerts.Engine { return s.alerts.Engine }

func (s *Service) runAlerts(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, "find alerts", findEvery, s.alerts.Find) })
	jobs.Go(func() { s.repeat(ctx, "send alerts", dispatchEvery, s.alerts.Dispatch) })
	jobs.Go(func() { s.repeat(ctx, "renew idle connections", jobInterval, s.RenewIdleConnections) })
	jobs.Go(func() { s.repeat(ctx, "tell of dead connections", noticeInterval, s.alerts.TellOwners) })
	s.repeat(ctx, "sweep alerts", sweepAlertsEvery, func(ctx context.Context) error {
		s.alerts.byHand.sweep(s.store.Now())
		return s.alerts.Sweep(ctx)
	})
	jobs.Wait()
	s.alerts.Wait()
}

// DeliveryFilter picks entries of the delivery log. Empty fields match all.
type DeliveryFilter struct {
	ChannelID string
	Status    models.DeliveryStatus
	Before    models.Instant
	Limit     int
}

// AlertDeliveries lists the log, newest first, with the Before of the next page if there is one.
func (s *Service) AlertDeliveries(ctx context.Context, actor Actor, filter DeliveryFilter) (deliveries []models.AlertDelivery, next models.Instant, err error) {
	if err := actor.need(models.ManageTeam); err != nil {
		return nil, 0, err
	}
	if !slices.Contains([]models.DeliveryStatus{"", models.DeliveryWaiting, models.Delivered, models.DeliveryFailed}, filter.Status) {
		return nil, 0, &Error{Kind: Malformed, Field: "status", Message: "The status must be waiting, delivered or failed."}
	}
	deliveries, err = s.read(ctx, actor).AlertDeliveries(filter.ChannelID, filter.Status, filter.Before, filter.Limit+1)
	if len(deliveries) > filter.Limit {
		deliveries, next = deliveries[:filter.Limit], deliveries[filter.Limit-1].Created
	}
	return deliveries, next, err
}

// TestAlertChannel sends a test and waits for it. The delivery says how it went.
func (s *Service) TestAlertChannel(ctx context.Context, actor Actor, id string) (models.AlertDelivery, error) {
	channel, err := s.AlertChannel(ctx, actor, id)
	if err != nil {
		return models.AlertDelivery{}, err
	}
	return s.alerts.Test(ctx, actor.Team, channel, func(delivery models.AlertDelivery) error {
		return s.sendByHand(ctx, actor, func(tx *models.TeamTx) (models.AdminEvent, error) {
			return models.AdminEvent{Action: "alert_channel.test", Subject: channel.Name}, tx.EnqueueAlert(delivery)
		})
	})
}

// RetryAlertDelivery makes a delivery due at once, whatever became of it.
func (s *Service) RetryAlertDelivery(ctx context.Context, actor Actor, id string) error {
	return s.sendByHand(ctx, actor, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		delivery, err := tx.AlertDelivery(id)
		if err != nil {
			return event, err
		}
		channel, err := liveChannel(tx, delivery.ChannelID)
		return models.AdminEvent{Action: "alert_delivery.retry", Subject: channel.Name + ": " + delivery.Title}, cmp.Or(err, tx.RetryAlertDelivery(id))
	})
}

// RetryAlertStream ends the back-off of a channel's stream of records.
func (s *Service) RetryAlertStream(ctx context.Context, actor Actor, id string) error {
	return s.sendByHand(ctx, actor, func(tx *models.TeamTx) (models.AdminEvent, error) {
		channel, err := liveChannel(tx, id)
		if err == nil && !channel.Wants(models.RecordsTopic) {
			err = Invalidf("", "This channel does not stream records.")
		}
		return models.AdminEvent{Action: "alert_stream.retry", Subject: channel.Name}, cmp.Or(err, tx.RetryAlertStream(id))
	})
}

func liveChannel(tx *models.TeamTx, id string) (models.AlertChannel, error) {
	channel, err := tx.AlertChannel(id)
	if channel.Paused {
		err = &Error{Kind: Conflict, Message: "The channel is paused. Resume it first."}
	}
	return channel, err
}

func (s *Service) sendByHand(ctx context.Context, actor Actor, apply func(*models.TeamTx) (models.AdminEvent, error)) error {
	return s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if event, err = apply(tx); err != nil {
			return event, err
		}
		return event, s.alerts.byHand.take(actor.Team.ID, sendsByHand, tx.Now)
	})
}
