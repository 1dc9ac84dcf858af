package ops

import (
	"fmt"
	"math"
	"net/netip"
	"sync"
	"time"
)

// throttle counts attempts by key in fixed spans, on this replica.
type throttle struct {
	span     time.Duration
	mu       sync.Mutex
	attempts map[string]attempts
}

type attempts struct {
	count int
	until time.Time
}

func newThrottle(span time.Duration) *throttle {
	return &throttle{span: span, attempts: map[string]attempts{}}
}

// take counts an attempt, or refuses it if the key has used up its limit.
func (t *throttle) take(key string, limit int, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	made := t.attempts[key]
	if !now.Before(made.until) {
		made = attempts{until: now.Add(t.span)}
	}
	if made.count >= limit {
		return throttled(made.until.Sub(now))
	}
	made.count++
	t.attempts[key] = made
	return nil
}

func throttled(wait time.Duration) error {
	return &Error{Kind: Throttled, Message: fmt.Sprintf("Too many attempts. Try again in %.0f min.", math.Ceil(wait.Minutes()))}
}

func (t *throttle) sweep(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, made := range t.attempts {
		if !now.Before(made.until) {
			delete(t.attempts, key)
		}
	}
}

// networkOf gives an IPv6 address's /64, all of which one subscriber can use.
func networkOf(address string) string {
	if parsed, err := netip.ParseAddr(address); err == nil && parsed.Unmap().Is6() {
		return netip.PrefixFrom(parsed, 64).Masked().String()
	}
	return address
}
