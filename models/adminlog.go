package models

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"toolgate/models/internal/sqldb"
)

// maxAdminText is more than any request can put in an event.
const maxAdminText = 8 << 20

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
	return t.SearchAdminEvents(AdminFilter{}, before, limit)
}

// AdminFilter picks admin events. Empty fields match all.
type AdminFilter struct {
	Actor, Action string
	// Search is text that some field must hold, in any case.
	Search string
	// From and Until bound the time, the latter exclusively.
	From, Until Instant
}

// Matches reports whether the filter picks an event.
func (f AdminFilter) Matches(e *AdminEvent) bool {
	return (f.Actor == "" || strings.EqualFold(f.Actor, e.Actor)) && (f.Action == "" || f.Action == e.Action) &&
		e.Time >= f.From && (f.Until == 0 || e.Time < f.Until) &&
		slices.ContainsFunc([]string{e.Subject, e.Before, e.After, e.Actor, e.Via, e.Action}, textMatcher(f.Search))
}

// SearchAdminEvents lists the matching changes, newest first, from below the given seq if it is set.
func (t *TeamStore) SearchAdminEvents(filter AdminFilter, before int64, limit int) (found []AdminEvent, err error) {
	batch := limit
	if filter != (AdminFilter{}) && limit > 0 {
		batch = max(limit, searchBatch)
	}
	for {
		query := scoped[AdminEvent](t).Where("time >= ?", filter.From).Order("seq DESC").Limit(batch)
		query = t.mayHold(query, "(subject || state_before || state_after || actor || via || action)", filter.Search)
		if before > 0 {
			query = query.Where("seq < ?", before)
		}
		events, err := sqldb.All[AdminEvent](query)
		if err != nil {
			return nil, fmt.Errorf("reading the admin log: %w", err)
		}
		for i := range events {
			before = events[i].Seq
			if len(found) != limit && filter.Matches(&events[i]) {
				found = append(found, events[i])
			}
		}
		if len(events) != batch || len(found) == limit {
			return found, nil
		}
	}
}

// AdminNames lists the actors and the actions that the admin log holds.
func (t *TeamStore) AdminNames() (actors, actions []string, err error) {
	for column, values := range map[string]*[]string{"actor": &actors, "action": &actions} {
		if err := scoped[AdminEvent](t).Distinct().Order(column).Pluck(column, values).Error; err != nil {
			return nil, nil, fmt.Errorf("listing each %s in the admin log: %w", column, err)
		}
	}
	return actors, actions, nil
}

// AdminEventsBetween lists changes, oldest first, after one seq and before another if that is set.
func (t *TeamStore) AdminEventsBetween(after, before int64, limit int) ([]AdminEvent, error) {
	query := scoped[AdminEvent](t).Where("seq > ?", after).Order("seq").Limit(limit)
	if before > 0 {
		query = query.Where("seq < ?", before)
	}
	return sqldb.All[AdminEvent](query)
}
