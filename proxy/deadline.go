package proxy

import (
	"sync/atomic"
	"time"
)

// deadline is a moment that requests share. It keeps the monotonic reading, so a corrected clock does not move it.
type deadline struct{ at atomic.Pointer[time.Time] }

func (d *deadline) set(at time.Time) { d.at.Store(&at) }

func (d *deadline) isAfter(now time.Time) bool {
	at := d.at.Load()
	return at != nil && at.After(now)
}
