// Package paging notices when a server's list goes around in a circle.
package paging

import (
	"hash/maphash"

	"toolgate/proxy/wire"
)

// maxStalePages is how many pages in a row may hold only known items. Some servers make up a cursor for each answer.
const maxStalePages = 3

// Pages remembers the pages of one pass through a list. The zero value is ready.
type Pages struct {
	seed    maphash.Seed
	items   map[uint64]bool
	cursors map[uint64]bool
	stale   int
}

// Repeats adds a page, and reports whether it has nothing new: neither an item nor a next cursor. A cursor
// alone proves nothing, since a server that keeps the position itself may send the same one with every page.
func (p *Pages) Repeats(items []wire.Value, nextCursor string) bool {
	if p.items == nil {
		*p = Pages{seed: maphash.MakeSeed(), items: map[uint64]bool{}, cursors: map[uint64]bool{}}
	}
	before := p.Len()
	itemsBefore := len(p.items)
	p.cursors[maphash.String(p.seed, nextCursor)] = true
	for _, item := range items {
		// By name, because some servers write a definition differently each time.
		object := wire.AsObject(item)
		p.items[maphash.Comparable(p.seed, [...]string{object.Text("name"), object.Text("uri"), object.Text("uriTemplate")})] = true
	}
	switch {
	case len(p.items) > itemsBefore:
		p.stale = 0
	case len(items) > 0:
		p.stale++
	}
	return p.Len() == before || p.stale > maxStalePages
}

// Len returns how many items and cursors are remembered.
func (p *Pages) Len() int { return len(p.items) + len(p.cursors) }
