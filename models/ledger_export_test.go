package models

// DamageCounters overwrites every stored counter with what no window is stored as.
func DamageCounters(s *Store) error {
	return s.db.Writer.Exec("UPDATE counters SET buckets = ?", []byte{0xff}).Error
}
