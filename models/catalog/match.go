package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// How well a name answers a query, best first.
const (
	sameName = iota
	wholeWords
	wordStart
	anywhere
	// withServer is for a tool whose server's name holds some of the words.
	withServer
	noMatch
)

const maxQueryWords = 8

// searchWords splits a name into lower-case words. It drops the namespace that
// most of the registry shares, or "github" would find nearly everything.
func searchWords(name string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "io.github."), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	})
}

// searchLines puts each name on a line, as "\n get user \n". Every kind of match
// is then a plain substring, in one line or in all of them at once.
func searchLines(names ...string) string {
	var lines strings.Builder
	for _, name := range names {
		lines.WriteString("\n " + strings.Join(searchWords(name), " ") + " ")
	}
	return lines.String() + "\n"
}

func (e *Entry) searchText() (names, tools string) {
	toolNames := make([]string, len(e.Tools))
	for i := range e.Tools {
		toolNames[i] = e.Tools[i].Name
	}
	return searchLines(e.Server.Name, e.Server.ShortName(), e.Server.Listing.Title), searchLines(toolNames...)
}

type matcher struct {
	// words come longest first, since that one is the likeliest to be missing.
	words []needle
	// forms are what a text must hold for each rank up to wordStart.
	forms [anywhere]needle
}

func newMatcher(query string) matcher {
	words := searchWords(query)
	line := searchLines(query)
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	words = slices.Compact(words)
	m := matcher{forms: [...]needle{newNeedle(line), newNeedle(line[1 : len(line)-1]), newNeedle(line[1 : len(line)-2])}}
	for _, word := range words[:min(len(words), maxQueryWords)] {
		m.words = append(m.words, newNeedle(word))
	}
	return m
}

// rank returns noMatch for whatever would not rank before the cutoff. A text of many
// lines ranks at least as well as its best line. Words may stand in the
// server's names instead, if one is in the text itself.
func (m *matcher) rank(text, serverNames haystack, cutoff int) int {
	if cutoff > anywhere {
		own := 0
		for i := range m.words {
			if text.has(&m.words[i]) {
				own++
			} else if cutoff <= withServer || !serverNames.has(&m.words[i]) {
				return noMatch
			}
		}
		if own == 0 {
			return noMatch
		}
		if own < len(m.words) {
			return withServer
		}
	}
	rank := min(cutoff, anywhere)
	for rank > sameName && text.has(&m.forms[rank-1]) {
		rank--
	}
	if rank >= cutoff {
		return noMatch
	}
	return rank
}

// topHits keeps the first hits of each rank, until enough better ones are known.
type topHits[Hit any] struct {
	ranks [][]Hit
	size  int
	// cutoff is the first rank that can no longer get a place.
	cutoff int
}

func newTopHits[Hit any](ranks, size int) *topHits[Hit] {
	return &topHits[Hit]{ranks: make([][]Hit, ranks), size: size, cutoff: ranks}
}

func (p *topHits[Hit]) add(rank int, hit Hit) {
	if rank >= p.cutoff {
		return
	}
	p.ranks[rank] = append(p.ranks[rank], hit)
	placed := 0
	for i := 0; i < p.cutoff; i++ {
		placed += len(p.ranks[i])
		if placed >= p.size {
			p.cutoff = i
		}
	}
}

// page returns the hits from an offset. The last place only tells that there are more.
func (p *topHits[Hit]) page(offset int) (hits []Hit, more bool) {
	hits = slices.Concat(p.ranks...)
	return hits[min(offset, len(hits)):min(p.size-1, len(hits))], len(hits) >= p.size
}
