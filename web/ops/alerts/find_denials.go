package alerts

import (
	"fmt"
	"maps"
	"time"
)

// A burst is burstDenials denials of one agent within burstMinutes of the clock.
const (
	burstDenials = 20
	burstMinutes = 5
)

// burst is an agent's recent denials. Times are in minutes since 1970.
type burst struct {
	ByMinute map[int64]int64 `json:"by_minute"`
	// Until ends the episode. It moves on for as long as the burst lasts.
	Until int64 `json:"until"`
}

// add counts denials, and returns the sum of the span that ends with their minute.
func (b *burst) add(minute, denials int64) (sum int64) {
	b.ByMinute[minute] += denials
	b.forget(minute)
	for _, denials := range b.ByMinute {
		sum += denials
	}
	return sum
}

func (b *burst) forget(minute int64) {
	maps.DeleteFunc(b.ByMinute, func(old, _ int64) bool { return old <= minute-burstMinutes })
}

func (s *search) findBursts() error {
	tallies, err := s.store.DenialTallies(s.after, s.through)
	if err != nil {
		return fmt.Errorf("count denials: %w", err)
	}
	for _, tally := range tallies {
		known := s.state.Bursts[tally.AgentID]
		if known == nil {
			known = &burst{ByMinute: map[int64]int64{}}
			s.state.Bursts[tally.AgentID] = known
		}
		denials := known.add(tally.Minute, tally.Denials)
		if denials < burstDenials {
			continue
		}
		if known.Until < tally.Minute {
			s.events = append(s.events, denialsEvent(s.team, tally, denials))
		}
		known.Until = tally.Minute + int64(quietPeriod/time.Minute)
	}
	if s.through == s.team.LastSeq {
		minute := s.now.Unix() / 60
		maps.DeleteFunc(s.state.Bursts, func(_ string, known *burst) bool {
			known.forget(minute)
			return len(known.ByMinute) == 0 && known.Until < minute
		})
	}
	return nil
}
