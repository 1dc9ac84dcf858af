package wire

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

const indentStep = "  "

// Indent lays JSON out for people, and spells out its escapes. Indenting costs the square of the nesting, so the
// deepest levels stay on one line if the result would otherwise be many times as large as raw, or megabytes larger.
func Indent(raw []byte) ([]byte, error) {
	compact, err := jsontext.AppendFormat(nil, raw)
	if err != nil {
		return nil, err
	}
	deepest, whole := affordableDepth(compact)
	if whole {
		return jsontext.AppendFormat(nil, compact, jsontext.WithIndent(indentStep))
	}
	spaces := bytes.Repeat([]byte(indentStep), deepest)
	var out []byte
	copied := 0
	for next := range lineBreaks(compact) {
		if next.within <= deepest {
			out = append(out, compact[copied:next.at]...)
			out = append(out, '\n')
			out = append(out, spaces[:next.indent*len(indentStep)]...)
			copied = next.at
		}
	}
	return append(out, compact[copied:]...), nil
}

// affordableDepth returns how many levels may be indented, and whether that is all of them.
func affordableDepth(compact []byte) (depth int, whole bool) {
	const growth, allowance, most = 4, 16 << 10, 4 << 20
	var costs []int
	for next := range lineBreaks(compact) {
		if next.within > len(costs) {
			costs = append(costs, 0)
		}
		costs[next.within-1] += next.indent * len(indentStep)
	}
	left := min(growth*len(compact)+allowance, most)
	for depth, cost := range costs {
		if left -= cost; left < 0 {
			return depth, false
		}
	}
	return len(costs), true
}

// lineBreak is where a line of indented JSON begins. within counts the objects and arrays around that place.
type lineBreak struct{ at, within, indent int }

// lineBreaks takes valid JSON without white space.
func lineBreaks(compact []byte) iter.Seq[lineBreak] {
	return func(yield func(lineBreak) bool) {
		depth := 0
		more := true
		for at := 0; at < len(compact) && more; at++ {
			switch compact[at] {
			case '"':
				at = closingQuote(compact, at)
			case '{', '[':
				if following := compact[at+1]; following == '}' || following == ']' {
					at++
					continue
				}
				depth++
				more = yield(lineBreak{at + 1, depth, depth})
			case ',':
				more = yield(lineBreak{at + 1, depth, depth})
			case '}', ']':
				more = yield(lineBreak{at, depth, depth - 1})
				depth--
			}
		}
	}
}

func closingQuote(valid []byte, opening int) (at int) {
	for at = opening + 1; valid[at] != '"'; at++ {
		if valid[at] == '\\' {
			at++
		}
	}
	return at
}
