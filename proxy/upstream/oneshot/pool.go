package oneshot

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"toolgate/models/background"
)

const (
	maxIdle          = 4096
	maxIdlePerOrigin = 512
	// An idle connection is closed after between one and two of these, so before the minute that many servers allow.
	idleTimeout = 25 * time.Second
)

// pool holds idle connections, for each origin the most recently used last.
type pool struct {
	mu       sync.Mutex
	byOrigin map[origin][]*connection
	count    int
	sweeping bool
}

// take returns a connection on which the server has neither hung up nor spoken unasked, or nil.
func (p *pool) take(from origin) *connection {
	for {
		p.mu.Lock()
		kept := p.byOrigin[from]
		if len(kept) == 0 {
			p.mu.Unlock()
			return nil
		}
		last := len(kept) - 1
		c := kept[last]
		p.byOrigin[from] = kept[:last]
		kept[last] = nil
		p.count--
		p.mu.Unlock()
		if c.silent() {
			return c
		}
		c.drop()
	}
}

func (p *pool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count >= maxIdle || len(p.byOrigin[c.origin]) >= maxIdlePerOrigin {
		c.drop()
		return
	}
	if p.byOrigin == nil {
		p.byOrigin = map[origin][]*connection{}
	}
	c.idleSince = time.Now()
	p.byOrigin[c.origin] = append(p.byOrigin[c.origin], c)
	p.count++
	if !p.sweeping {
		p.sweeping = true
		time.AfterFunc(idleTimeout, p.sweep)
	}
}

func (p *pool) sweep() {
	defer background.Recover(slog.Default(), "close idle connections")
	p.closeOlderThan(idleTimeout)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeping = p.count > 0
	if p.sweeping {
		time.AfterFunc(idleTimeout, p.sweep)
	}
}

func (p *pool) closeOlderThan(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for from, kept := range p.byOrigin {
		old := 0
		for ; old < len(kept) && time.Since(kept[old].idleSince) >= age; old++ {
			kept[old].drop()
		}
		p.byOrigin[from] = slices.Delete(kept, 0, old)
		p.count -= old
		if old == len(kept) {
			delete(p.byOrigin, from)
		}
	}
}

// staysSilentFor waits for a byte. With no wait it finds only what TLS has already taken off the socket.
func (c *connection) staysSilentFor(wait time.Duration) bool {
	if c.SetReadDeadline(time.Now().Add(wait)) != nil {
		return false
	}
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.SetReadDeadline(time.Time{}) == nil
}
