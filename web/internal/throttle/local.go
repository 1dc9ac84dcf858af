package throttle

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"sync"
	"time"

	"toolgate/web/internal/core"
	"toolgate/web/ops/jobs"
)

// Local counts attempts by key in fixed spans, on this replica.
type Local struct {
	span     time.Duration
	mu       sync.Mutex
	attempts map[string]attempts
}

type attempts struct {
	count int
	until time.Time
}

// NewLocal returns a throttle whose counts start again after span.
func NewLocal(span time.Duration) *Local {
	return &Local{span: span, attempts: map[string]attempts{}}
}

// Take counts an attempt, or refuses it if the key has used up its limit.
func (t *Local) Take(key string, limit int, now time.Time) error {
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
	return &core.Error{Kind: core.Throttled, Message: fmt.Sprintf("Too many attempts. Try again in %.0f min.", math.Ceil(wait.Minutes()))}
}

func (t *Local) sweep(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, made := range t.attempts {
		if !now.Before(made.until) {
			delete(t.attempts, key)
		}
	}
}

// NetworkOf returns an IPv6 address's /64, all of which one subscriber can use.
func NetworkOf(address string) string {
	if parsed, err := netip.ParseAddr(address); err == nil && parsed.Unmap().Is6() {
		return netip.PrefixFrom(parsed, 64).Masked().String()
	}
	return address
}

// SweepJob returns the job that forgets expired attempts.
func (t *Local) SweepJob(name string, now func() time.Time) jobs.Job {
	return jobs.Job{Name: name, Every: time.Minute, Run: func(context.Context) error {
		t.sweep(now())
		return nil
	}}
}
