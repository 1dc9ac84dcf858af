package models

import (
	"database/sql"
	"errors"
	"slices"
	"time"

	"toolgate/proxy/policy"
)

// openCounter is a counter read into a book.
type openCounter struct {
	window policy.Window
	span   time.Duration
	// unposted is its stored form, if the table has an older one.
	unposted []byte
	expires  Instant
}

func (r *Record) counterKey(limit policy.Limit) string {
	return limit.CounterKey(r.ServerID, r.AgentID, r.Session)
}

func (b *teamBook) window(key string) *policy.Window { return &b.counters[key].window }

func (b *teamBook) keepCounter(key string, open *openCounter) {
	if b.counters == nil {
		b.counters = map[string]*openCounter{}
	}
	b.counters[key] = open
}

func (b *teamBook) openCounter(key string, span time.Duration) error {
	if b.counters[key] != nil {
		return nil
	}
	open := &openCounter{span: span}
	var buckets []byte
	if err := b.row(readCounter, b.teamID, key).Scan(&buckets); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if err := open.window.UnmarshalBinary(buckets); err != nil {
		return jobError{err}
	}
	b.keepCounter(key, open)
	return nil
}

func (b *teamBook) openCounters(charges []policy.Charge, record *Record) (err error) {
	for i := 0; i < len(charges) && err == nil; i++ {
		err = b.openCounter(record.counterKey(charges[i].Limit), charges[i].Window)
	}
	return err
}

func (b *teamBook) markChanged(key string) {
	if !slices.Contains(b.changed, key) {
		b.changed = append(b.changed, key)
	}
}

func (b *teamBook) markCharged(charges []policy.Charge, record *Record) {
	for _, charge := range charges {
		b.markChanged(record.counterKey(charge.Limit))
	}
}

// closeCounters notes each counter that this transaction changed, once.
func (b *teamBook) closeCounters() (err error) {
	for _, key := range b.changed {
		open := b.counters[key]
		if open.unposted, err = open.window.MarshalBinary(); err != nil {
			return err
		}
		// The sweep may drop a counter once no replica's clock could still need it.
		open.expires = At(b.now.Add(2*open.span + time.Hour))
		b.ledger.journal.noteCounter(b.teamID, key, open)
	}
	b.changed = b.changed[:0]
	return nil
}
