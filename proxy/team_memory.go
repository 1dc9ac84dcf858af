package proxy

import (
	"cmp"
	"slices"
)

const (
	// maxToolBytesKept bounds the tools that a replica keeps for teams with no request open.
	maxToolBytesKept = 96 << 20
	// minToolBytesToForget spares ordinary teams, whose memory is not worth a reload.
	minToolBytesToForget = 1 << 20
)

// trimTools forgets teams with many tools, the longest unused first, while those of all teams take too much memory.
func (ts *teams) trimTools(loaded *team) {
	if loaded.snapshot.Load().ToolBytes < minToolBytesToForget {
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
		bytes := t.snapshot.Load().ToolBytes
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
