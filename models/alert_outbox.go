package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// The bounds of each channel's outbox and log.
const (
	MaxWaitingDeliveries = 500
	maxLoggedDeliveries  = 1000
	deliveryLogLife      = 30 * 24 * time.Hour
)

// DeliveryStatus is where a delivery stands.
type DeliveryStatus string

// The statuses.
const (
	DeliveryWaiting DeliveryStatus = "waiting"
	Delivered       DeliveryStatus = "delivered"
	DeliveryFailed  DeliveryStatus = "failed"
	// PartlyDelivered is an email that reached all who could be mailed, and skipped other recipients.
	PartlyDelivered DeliveryStatus = "partial"
	// DeliverySkipped is an alert about a request for approval that was settled before it could be sent.
	DeliverySkipped DeliveryStatus = "skipped"
)

// AlertDelivery is one event on its way to one channel.
type AlertDelivery struct {
	// ID is also the webhook-id, the same on every attempt.
	ID        string
	TeamID    string
	ChannelID string
	Type      string
	Title     string
	Payload   string
	Status    DeliveryStatus
	Attempts  int
	// Due is the time of the next attempt. A sender moves it on by its lease, so
	// that the row comes due again if the sender dies.
	Due   Instant
	Lease string
	// Detail says how the last attempt went, in Toolgate's own words.
	Detail  string
	Created Instant
	// SentTo holds the addresses that an email has reached, one to a line, so that no retry mails them again.
	SentTo string
}

// enqueueAlerts must run in a transaction.
func (t *TeamStore) enqueueAlerts(deliveries []AlertDelivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	channels, err := t.AlertChannels()
	if err != nil {
		return err
	}
	now := At(t.store.db.Now())
	for _, channel := range channels { // one that was removed meanwhile gets nothing
		var rows []AlertDelivery
		for i, delivery := range deliveries {
			if delivery.ChannelID == channel.ID {
				// A microsecond apart, so that they sort as they were found.
				delivery.TeamID = t.teamID
				delivery.Status = DeliveryWaiting
				delivery.Created = now + Instant(i)
				delivery.Due = max(delivery.Due, now)
				rows = append(rows, delivery)
			}
		}
		for batch := range slices.Chunk(rows, 200) {
			if err := t.db.Create(&batch).Error; err != nil {
				return err
			}
		}
		if len(rows) > 0 {
			if err := t.trimAlerts(channel.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// trimAlerts gives up on the oldest deliveries of a full outbox, and forgets the oldest of a full log.
func (t *TeamStore) trimAlerts(channelID string) error {
	beyond := func(status string, kept int) *gorm.DB {
		rows := func() *gorm.DB { return scoped[AlertDelivery](t).Where("channel_id = ?", channelID).Where(status) }
		return rows().Where("id NOT IN (?)", rows().Select("id").Order("created DESC, id").Limit(kept))
	}
	const dropped = "Dropped, because too many newer alerts were waiting for this channel."
	err := beyond("status = 'waiting'", MaxWaitingDeliveries).Select("Status", "Lease", "Detail").
		Updates(&AlertDelivery{Status: DeliveryFailed, Detail: dropped}).Error
	if err != nil {
		return err
	}
	return beyond("status <> 'waiting'", maxLoggedDeliveries).Delete(&AlertDelivery{}).Error
}

// EnqueueAlert adds one delivery to the outbox.
func (tx *TeamTx) EnqueueAlert(delivery AlertDelivery) error {
	return tx.enqueueAlerts([]AlertDelivery{delivery})
}

// AlertDeliveries lists the newest deliveries, of one channel or with one status unless those are "".
func (t *TeamStore) AlertDeliveries(channelID string, status DeliveryStatus, before Instant, limit int) ([]AlertDelivery, error) {
	query := scoped[AlertDelivery](t).Omit("payload").Order("created DESC, id").Limit(limit)
	if channelID != "" {
		query = query.Where("channel_id = ?", channelID)
	}
	if status != "" {
		query = query.Where("status = ?", status)
	}
	if before != 0 {
		query = query.Where("created < ?", before)
	}
	return sqldb.All[AlertDelivery](query)
}

// AlertDelivery finds a delivery by id.
func (t *TeamStore) AlertDelivery(id string) (AlertDelivery, error) {
	return sqldb.One[AlertDelivery](scoped[AlertDelivery](t).Where("id = ?", id))
}

// AlertTrouble says what went wrong with the latest alert that was tried on a channel, or "" if nothing did.
func (t *TeamStore) AlertTrouble(channelID string) (string, error) {
	latest, err := sqldb.One[AlertDelivery](scoped[AlertDelivery](t).Select("detail").
		Where("channel_id = ? AND (status = ? OR detail <> '')", channelID, Delivered).Order("created DESC"))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return latest.Detail, err
}

// RetryAlertDelivery makes a delivery due now, unless it is being sent at this moment.
func (tx *TeamTx) RetryAlertDelivery(id string) error {
	return scopedWrite[AlertDelivery](tx).Where("id = ? AND lease = ''", id).Select("Status", "Due").
		Updates(&AlertDelivery{Status: DeliveryWaiting, Due: At(tx.Now)}).Error
}

// ChannelRef names a channel of some team.
type ChannelRef struct{ TeamID, ChannelID string }

// ChannelsWithDueAlerts lists the live channels, of all teams, for which something is due.
func (s *Store) ChannelsWithDueAlerts(ctx context.Context) ([]ChannelRef, error) {
	return sqldb.All[ChannelRef](s.db.Reader.WithContext(ctx).Table("alert_deliveries AS d").Distinct("d.team_id", "d.channel_id").
		Joins("JOIN alert_channels AS c ON c.id = d.channel_id").
		Where("d.status = 'waiting' AND d.due <= ? AND NOT c.paused", At(s.db.Now())))
}

// LeaseAlertDelivery takes a channel's oldest due delivery for the given time, and counts
// the attempt. It returns ErrNotFound if there is none, or if another replica was quicker.
func (t *TeamStore) LeaseAlertDelivery(channelID string, life time.Duration) (AlertDelivery, error) {
	now := t.store.db.Now()
	due := func(view *TeamStore) *gorm.DB {
		return scoped[AlertDelivery](view).Where("channel_id = ? AND status = 'waiting' AND due <= ?", channelID, At(now))
	}
	delivery, err := sqldb.One[AlertDelivery](due(t).Order("created, id"))
	if err != nil {
		return delivery, err
	}
	claim := due(t.unlocked()).Where("id = ? AND attempts = ?", delivery.ID, delivery.Attempts)
	delivery.Lease = NewID("lease")
	delivery.Due = At(now.Add(life))
	delivery.Attempts++
	return delivery, sqldb.RequireRow(claim.Select("Lease", "Due", "Attempts").Updates(&delivery))
}

// ReleaseAlertDelivery stores how an attempt went, if its lease still stands.
func (t *TeamStore) ReleaseAlertDelivery(delivery AlertDelivery) error {
	held := scoped[AlertDelivery](t.unlocked()).Where("id = ? AND lease = ?", delivery.ID, delivery.Lease)
	delivery.Lease = ""
	return held.Select("Status", "Attempts", "Due", "Lease", "Detail", "SentTo").Updates(&delivery).Error
}

// PostponeAlerts holds back all that waits for a channel whose receiver has asked for a pause.
func (t *TeamStore) PostponeAlerts(channelID string, until Instant) error {
	return scoped[AlertDelivery](t.unlocked()).Where("channel_id = ? AND status = 'waiting' AND lease = '' AND due < ?", channelID, until).
		Update("due", until).Error
}

// AlertBacklog counts, over all teams, the deliveries that wait and the records that streams have yet to send.
func (s *Store) AlertBacklog(ctx context.Context) (deliveries, records int64, err error) {
	db := s.db.Reader.WithContext(ctx)
	deliveries, err = sqldb.Count(db.Model(&AlertDelivery{}).Where("status = 'waiting'"))
	if err != nil {
		return 0, 0, fmt.Errorf("counting waiting deliveries: %w", err)
	}
	err = db.Raw(`SELECT CAST(COALESCE(SUM(teams.last_seq - s.seq), 0) AS BIGINT)
		FROM alert_streams AS s JOIN teams ON teams.id = s.team_id`).Row().Scan(&records)
	if err != nil {
		return 0, 0, fmt.Errorf("counting unsent records: %w", err)
	}
	return deliveries, records, nil
}

// SweepAlerts forgets old deliveries, in all teams.
func (s *Store) SweepAlerts(ctx context.Context) error {
	return s.db.Writer.WithContext(ctx).Where("created < ?", At(s.db.Now().Add(-deliveryLogLife))).Delete(&AlertDelivery{}).Error
}
