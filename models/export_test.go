package models

import "time"

// DamageCounters overwrites every stored counter with what no window is stored as.
func DamageCounters(s *Store) error {
	return s.db.Writer.Exec("UPDATE counters SET buckets = ?", []byte{0xff}).Error
}

// SetCallTimeout shortens the time that database work may take on the path of a call.
func SetCallTimeout(s *Store, timeout time.Duration) { s.db.CallTimeout = timeout }
