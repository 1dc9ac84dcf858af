package risk

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthNonJoiner = '\u200C'
	zeroWidthJoiner    = '\u200D'
	textStyle          = '\uFE0E'
	emojiStyle         = '\uFE0F'
	keycap             = '\u20E3'
	blackFlag          = '\U0001F3F4'
)

// Reveal shows invisible, control and direction-changing characters as
// ⟨U+200B⟩. It keeps line breaks, tabs, and the joiners that ordinary emoji
// and some scripts are written with.
func Reveal(text string) string {
	var out strings.Builder
	done := 0
	eachHidden(text, func(at, size int, r rune) {
		out.WriteString(text[done:at])
		fmt.Fprintf(&out, "⟨U+%04X⟩", r)
		done = at + size
	})
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

// eachHidden visits the characters that a reader would not see.
func eachHidden(text string, visit func(at, size int, r rune)) {
	var previous rune
	for at := 0; at < len(text); {
		if c := text[at]; c >= ' ' && c < 0x7F || c == '\n' || c == '\t' || strings.HasPrefix(text[at:], "\r\n") {
			previous = rune(c)
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == blackFlag {
			size += flagTagsLength(text[at+size:])
		}
		next, _ := utf8.DecodeRuneInString(text[at+size:])
		if r == utf8.RuneError && size == 1 || isInvisible(r) && !joins(previous, r, next) {
			visit(at, size, r)
		}
		previous = r
		at += size
	}
}

func isInvisible(r rune) bool {
	const blankBraille = '\u2800'
	return r == blankBraille || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// joins reports whether r does visible work between its neighbours.
func joins(previous, r, next rune) bool {
	switch r {
	case textStyle, emojiStyle:
		return isPictograph(previous) || next == keycap
	case zeroWidthJoiner, zeroWidthNonJoiner:
		inEmoji := r == zeroWidthJoiner && (isPictograph(previous) || previous == emojiStyle) && isPictograph(next)
		return inEmoji || usesJoiners(previous) && usesJoiners(next)
	}
	return false
}

func isPictograph(r rune) bool {
	return r >= utf8.RuneSelf && r != utf8.RuneError &&
		(unicode.IsSymbol(r) || r >= 0x1F000 && r <= 0x1FAFF || strings.ContainsRune("‼⁉ℹ〰〽", r))
}

// usesJoiners covers Arabic and the Indic scripts.
func usesJoiners(r rune) bool { return r >= 0x0620 && r <= 0x0DFF }

// flagTagsLength measures the tag characters of the three flags that are
// written with them. Any other run of tags can spell a hidden message.
func flagTagsLength(rest string) int {
	const tagBase, cancelTag = 0xE0000, "\U000E007F"
	for _, region := range [...]string{"gbeng", "gbsct", "gbwls"} {
		tags := strings.Map(func(r rune) rune { return r + tagBase }, region) + cancelTag
		if strings.HasPrefix(rest, tags) {
			return len(tags)
		}
	}
	return 0
}

// excerpt makes a stranger's text fit to quote: one short, visible line.
func excerpt(text string) string {
	const longest = 160
	short := clip(text, longest)
	line := strings.Join(strings.Fields(Reveal(short)), " ")
	if len(short) < len(text) {
		line += "…"
	}
	return line
}

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
