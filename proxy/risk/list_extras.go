package risk

import "bytes"

// blankExtras overwrites, in place, what people leave around JSON: comments,
// trailing commas, byte order marks, no-break spaces, Markdown fences and an
// event stream's framing. Offsets do not move, so errors keep their lines.
// The libraries for JSON with comments take one value, not a sequence.
func blankExtras(text []byte) []byte {
	depth := 0
	comma := -1
	last := byte(0)
	for i := 0; i < len(text); {
		n := extraLength(text[i:], depth == 0)
		if n == unclosedComment {
			break // The decoder reports it.
		}
		if n > 0 {
			for end := i + n; i < end; i++ {
				if text[i] != '\n' && text[i] != '\r' {
					text[i] = ' '
				}
			}
			continue
		}
		c := text[i]
		next := i + 1
		switch c {
		case ' ', '\t', '\r', '\n':
			i++
			continue
		case '"':
			next = stringEnd(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if comma >= 0 {
				text[comma] = ' '
			}
		}
		comma = -1
		if c == ',' && depth == 0 {
			text[i] = ' '
		} else if c == ',' && last != '[' && last != '{' {
			comma = i
		}
		i = next
		last = c
	}
	return text
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

const unclosedComment = -1

// extraLength measures the extra that rest starts with, or returns 0.
func extraLength(rest []byte, betweenValues bool) int {
	starts := func(prefix string) bool { return len(rest) >= len(prefix) && string(rest[:len(prefix)]) == prefix }
	switch {
	case starts("/*"):
		if end := bytes.Index(rest[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
		return unclosedComment
	case starts("//"), starts("#"), betweenValues && (starts("```") || starts("event:") || starts("id:")):
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
			return end
		}
		return len(rest)
	case betweenValues && starts("data:"):
		return len("data:")
	case starts("\uFEFF"), starts("\u200B"):
		return 3
	case starts("\u00A0"):
		return 2
	case betweenValues && (rest[0] == 0x1A || rest[0] == 0x1E):
		return 1
	}
	return 0
}
