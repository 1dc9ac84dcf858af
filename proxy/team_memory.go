package proxy

import (
	"cmp"
	"slices"
	"sync"

	"toolgate/proxy/internal/snapshot"
)

const (
	// maxToolBytesKept bounds the tools that a replica keeps for teams with no request open.
	maxToolBytesKept = 96 << 20
	// minToolBytesToForget spares ordinary teams, whose memory is not worth a reload.
	minToolBytesToForget = 1 << 20
	// maxOutdatedToolBytes bounds the earlier versions of a team's tools that its slow clients keep in memory.
	maxOutdatedToolBytes = 64 << 20
)

// toolsBeingSent counts the lists that clients are still reading, by the tools that they share.
type toolsBeingSent struct {
	mu    sync.Mutex
	lists map[*snapshot.ToolSet]int
	bytes int64
}

// count adds a list of these sets for 1, or removes it for -1. It returns the memory that all lists then keep.
func (t *toolsBeingSent) count(sets []*snapshot.ToolSet, change int) (bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lists == nil {
		t.lists = map[*snapshot.ToolSet]int{}
	}
	for _, set := range sets {
		if t.lists[set] == 0 {
			t.bytes += set.Bytes
		}
		t.lists[set] += change
		if t.lists[set] == 0 {
			t.bytes -= set.Bytes
			delete(t.lists, set)
		}
	}
	return t.bytes
}

func (t *team) bytes() int64 {
	s := t.snapshot.Load()
	return s.ToolBytes + s.PolicyBytes
}

// trimTools forgets teams with many tools or long policies, the longest unused first, while those of all teams take too much memory.
func (ts *teams) trimTools(loaded *team) {
	if loaded.bytes() < minToolBytesToForget {
		return
	}
	type holder struct {
		team            *team
		bytes, lastUsed int64
	}
	var idle []holder
	var total int64
	ts.byID.Range(func(_, known any) bool {
		t := known.(*team)
		bytes := t.bytes()
		total += bytes
		if t != loaded && bytes >= minToolBytesToForget && t.calls.Load()+t.streams.Load() == 0 {
			idle = append(idle, holder{t, bytes, t.lastUsed.Load()})
		}
		return true
	})
	slices.SortFunc(idle, func(a, b holder) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	for _, oldest := range idle {
		if total <= maxToolBytesKept {
			return
		}
		ts.byID.CompareAndDelete(oldest.team.id, oldest.team)
		total -= oldest.bytes
	}
}
