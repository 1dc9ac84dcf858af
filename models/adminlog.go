package models

import (
	"errors"
	"strconv"

	"toolgate/models/internal/sqldb"
)

const maxAdminText = 4096

// AdminEvent is one change to a team, chained to the one before it.
type AdminEvent struct {
	TeamID  string
	Seq     int64
	Time    Instant
	Actor   string
	Via     string // "dashboard", or the API key's name
	Action  string
	Subject string
	Before  string `gorm:"column:state_before"`
	After   string `gorm:"column:state_after"`
	Hash    string
}

// ChainHash returns the event's hash, given that of the event before it.
func (e *AdminEvent) ChainHash(previous string) string {
	return Digest("admin/1", previous, e.TeamID, strconv.FormatInt(e.Seq, 10), strconv.FormatInt(int64(e.Time), 10),
		e.Actor, e.Via, e.Action, e.Subject, e.Before, e.After)
}

// LogAdminEvent appends to the admin log, in the transaction of the change itself.
func (tx *TeamTx) LogAdminEvent(event AdminEvent) error {
	last, err := sqldb.One[AdminEvent](scopedWrite[AdminEvent](tx).Order("seq DESC"))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	event.TeamID = tx.teamID
	event.Seq = last.Seq + 1
	event.Time = At(tx.Now)
	for _, text := range []*string{&event.Subject, &event.Before, &event.After} {
		*text = Storable(*text, maxAdminText)
	}
	event.Hash = event.ChainHash(last.Hash)
	return tx.db.Create(&event).Error
}

// AdminEvents lists changes, newest first, from below the given seq if it is set.
func (t *TeamStore) AdminEvents(before int64, limit int) ([]AdminEvent, error) {
	query := scoped[AdminEvent](t).Order("seq DESC").Limit(limit)
	if before > 0 {
		query = query.Where("seq < ?", before)
	}
	return sqldb.All[AdminEvent](query)
}

// AdminEventsBetween lists changes, oldest first, after one seq and before another if that is set.
func (t *TeamStore) AdminEventsBetween(after, before int64, limit int) ([]AdminEvent, error) {
	query := scoped[AdminEvent](t).Where("seq > ?", after).Order("seq").Limit(limit)
	if before > 0 {
		query = query.Where("seq < ?", before)
	}
	return sqldb.All[AdminEvent](query)
}
