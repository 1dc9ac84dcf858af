package document

import (
	"slices"
	"strings"
)

type span struct{ start, end int }

func (d *Document) splice(start, end int, text string) string {
	return d.Text[:start] + text + d.Text[max(start, end):]
}

// replace returns the text with a field's value changed.
func (d *Document) replace(parent *Node, field Field, value *Node) string {
	old := field.Value
	if parent.Inline {
		kept := d.commentsIn(span{old.Start, old.End}, old)
		text := value.inline(d.JSON)
		if old.Start == old.End {
			text = " " + text
		}
		if len(kept) > 0 {
			indent := d.indentAt(old.Start) + "  "
			text = strings.Join(kept, "\n"+indent) + "\n" + indent + text
		}
		return d.splice(old.Start, old.End, text)
	}
	from := min(d.skipTrivia(field.Key.End)+1, len(d.Text))
	end := max(old.End, from)
	indent := strings.Repeat(" ", d.Column(field.Key.Start)+1)
	comments := d.Text[end:d.lineEnd(end)]
	for _, comment := range d.commentsIn(span{from, end}, old) {
		comments += "\n" + indent + comment
	}
	if value.isBlock() {
		return d.splice(from, d.lineEnd(end), comments+value.block(indent))
	}
	return d.splice(from, d.lineEnd(end), " "+value.inline(false)+comments)
}

// insert returns the text with the one member of addition after parent's last.
func (d *Document) insert(parent, addition *Node) string {
	members := d.members(parent)
	if !parent.Inline {
		indent := ""
		if len(members) > 0 {
			indent = strings.Repeat(" ", d.Column(members[0].start)-1)
		}
		end := d.lineEnd(parent.End)
		return d.splice(end, end, addition.block(indent))
	}
	text := addition.inline(d.JSON)
	text = text[1 : len(text)-1]
	if len(members) == 0 {
		return d.splice(parent.End-1, parent.End-1, text)
	}
	last := members[len(members)-1]
	if !d.startsLine(last.start) {
		return d.splice(last.end, last.end, ", "+text)
	}
	text = "\n" + d.indentAt(last.start) + text
	end, trailingComma := d.skipComma(last.end)
	// A comment after the last member stays on that member's line.
	if lineEnd := d.lineEnd(end); d.skipTrivia(end) > lineEnd && !strings.Contains(d.Text[end:lineEnd], "/*") {
		end = lineEnd
	}
	if trailingComma {
		return d.splice(end, end, text+",")
	}
	return d.splice(last.end, end, ","+d.Text[last.end:end]+text)
}

// remove returns the text without parent's i-th member.
func (d *Document) remove(parent *Node, i int) string {
	members := d.members(parent)
	cut := members[i]
	end := cut.end
	comma := false
	if parent.Inline {
		end, comma = d.skipComma(end)
	}
	kept := d.commentsIn(span{cut.start, end}, parent)
	rest := strings.TrimLeft(d.Text[end:], " \t")
	head := d.Text[:cut.start]
	indent := d.indentAt(cut.start)
	switch {
	case len(kept) > 0:
		rest = strings.Join(kept, "\n"+indent) + restAfterComment(rest, indent, parent.Inline)
	case d.startsLine(cut.start) && (rest == "" || rest[0] == '\n'):
		head = d.Text[:d.lineStart(cut.start)]
		rest = strings.TrimPrefix(rest, "\n")
	case parent.Inline && !comma && !d.startsLine(cut.start):
		head = strings.TrimRight(head, " ")
		rest = d.Text[end:]
	}
	if parent.Inline && !comma && i > 0 {
		if after, found := d.skipComma(members[i-1].end); found && after <= len(head) {
			head = head[:after-1] + head[after:]
		}
	}
	if !d.JSON && strings.HasPrefix(rest, "#") && head != "" && !strings.HasSuffix(head, " ") && !strings.HasSuffix(head, "\n") {
		head += " "
	}
	return head + rest
}

func restAfterComment(rest, indent string, inline bool) string {
	switch {
	case rest == "" || rest[0] == '\n':
		return rest
	case inline:
		return "\n" + indent + "  " + rest
	default:
		return "\n" + indent + rest
	}
}

func (d *Document) withoutAliases() string {
	var out strings.Builder
	at := 0
	for _, alias := range d.aliases {
		out.WriteString(d.Text[at:max(at, alias.Start)] + alias.inline(false))
		at = alias.End
	}
	return out.String() + d.Text[at:]
}

// members returns the text of each field, or of each item with its dash.
func (d *Document) members(parent *Node) []span {
	var spans []span
	for _, field := range parent.Fields {
		if !field.merged {
			spans = append(spans, span{field.Key.Start, max(field.Key.End, field.Value.End)})
		}
	}
	for _, item := range parent.Items {
		start := item.Start
		if !parent.Inline {
			start = max(len(strings.TrimRight(d.Text[:start], " \n"))-1, 0)
		}
		spans = append(spans, span{start, item.End})
	}
	return spans
}

// commentsIn lists the comments in a span of the text of n.
func (d *Document) commentsIn(within span, n *Node) []string {
	scalars := n.scalarSpans(nil)
	slices.SortFunc(scalars, func(a, b span) int { return a.start - b.start })
	var comments []string
	for at := within.start; at < within.end; {
		if len(scalars) > 0 && scalars[0].start <= at {
			at = max(at, scalars[0].end)
			scalars = scalars[1:]
		} else if end := d.commentEnd(at); end > at {
			comments = append(comments, d.Text[at:end])
			at = end
		} else {
			at++
		}
	}
	return comments
}

func (n *Node) scalarSpans(spans []span) []span {
	if n.IsScalar() {
		return append(spans, span{n.Start, n.End})
	}
	for _, field := range n.Fields {
		spans = field.Value.scalarSpans(field.Key.scalarSpans(spans))
	}
	for _, item := range n.Items {
		spans = item.scalarSpans(spans)
	}
	return spans
}

// commentEnd returns the end of the comment that starts at an offset, or that offset.
func (d *Document) commentEnd(at int) int {
	switch rest := d.Text[at:]; {
	case !d.JSON && strings.HasPrefix(rest, "#"), d.JSON && strings.HasPrefix(rest, "//"):
		return d.lineEnd(at)
	case d.JSON && strings.HasPrefix(rest, "/*"):
		return at + 2 + strings.Index(rest[2:], "*/") + 2
	default:
		return at
	}
}

func (d *Document) skipTrivia(at int) int {
	for at < len(d.Text) {
		if end := d.commentEnd(at); end > at {
			at = end
		} else if strings.ContainsRune(" \t\n", rune(d.Text[at])) {
			at++
		} else {
			break
		}
	}
	return at
}

func (d *Document) skipComma(at int) (int, bool) {
	if next := d.skipTrivia(at); strings.HasPrefix(d.Text[next:], ",") {
		return next + 1, true
	}
	return at, false
}

func (d *Document) indentAt(offset int) string {
	head := d.Text[d.lineStart(offset):offset]
	return head[:len(head)-len(strings.TrimLeft(head, " \t"))]
}

func (d *Document) startsLine(offset int) bool {
	return d.lineStart(offset)+len(d.indentAt(offset)) == offset
}
