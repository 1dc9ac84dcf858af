package models

import (
	"database/sql"
	"errors"
	"time"

	"toolgate/proxy/policy"
)

// openCounter is a counter read into a transaction, and written back once at its end.
type openCounter struct {
	window  policy.Window
	span    time.Duration
	changed bool
}

func (r *Record) counterKey(limit policy.Limit) string {
	return limit.CounterKey(r.ServerID, r.AgentID, r.Session)
}

func (b *teamBook) window(key string) *policy.Window { return &b.counters[key].window }

func (b *teamBook) openCounters(charges []policy.Charge, record *Record) error {
	for _, charge := range charges {
		key := record.counterKey(charge.Limit)
		if b.counters[key] != nil {
			continue
		}
		open := &openCounter{span: charge.Window}
		var buckets []byte
		err := b.sql.row(readCounter, b.teamID, key).Scan(&buckets)
		if err == nil {
			if err := open.window.UnmarshalBinary(buckets); err != nil {
				return jobError{err}
			}
		} else if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if b.counters == nil {
			b.counters = map[string]*openCounter{}
		}
		b.counters[key] = open
	}
	return nil
}

func (b *teamBook) markChanged(charges []policy.Charge, record *Record) {
	for _, charge := range charges {
		b.counters[record.counterKey(charge.Limit)].changed = true
	}
}

func (b *teamBook) saveCounters() error {
	for key, open := range b.counters {
		if !open.changed {
			continue
		}
		buckets, err := open.window.MarshalBinary()
		if err != nil {
			return err
		}
		// The sweep may drop a counter once no replica's clock could still need it.
		expires := At(b.now.Add(2*open.span + time.Hour))
		if err := b.sql.exec(writeCounter, b.teamID, key, buckets, int64(expires)); err != nil {
			return err
		}
	}
	return nil
}
