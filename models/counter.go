package models

import (
	"errors"

	"toolgate/models/internal/sqldb"
	"toolgate/models/ledger"
	"toolgate/proxy/policy"
)

// counter is the stored window of one limit. Only the ledger writes it.
type counter struct {
	TeamID  string
	Name    string
	Buckets []byte
	Expires Instant
}

// Window reads what has been charged under a counter's key.
func (t *TeamStore) Window(key string) (*policy.Window, error) {
	window := new(policy.Window)
	stored, err := sqldb.One[counter](scoped[counter](t).Where("name = ?", key))
	if errors.Is(err, ErrNotFound) {
		return window, nil
	}
	if err != nil {
		return nil, err
	}
	return window, window.UnmarshalBinary(stored.Buckets)
}

// QuotaUsed returns the number of calls that were forwarded in a period.
func (t *TeamStore) QuotaUsed(period string) (int64, error) {
	return ledger.QuotaUsed(period, t.store.db.Now(), t.Window)
}
