// Package escapes reads the escapes in text that need not be well formed, because it was cut
// or is prose that quotes a value. What is no escape stays as it is. The package is pure.
package escapes

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// DecodeJSON replaces the escapes of JSON's strings by what they stand for.
func DecodeJSON(text string) string {
	var decoded strings.Builder
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 {
			return decoded.String() + text
		}
		meaning, size := nextJSON(text[at:])
		decoded.WriteString(text[:at])
		decoded.WriteString(meaning)
		text = text[at+size:]
	}
}

// Next reads the escape that opens a text, as JSON, a programming language, a URL or HTML
// would write it. Where there is none, it returns the first byte. The text must not be empty.
func Next(text string) (meaning string, size int) {
	switch text[0] {
	case '\\':
		return nextBackslash(text)
	case '%':
		if value, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(value)}), len("%00")
		}
	case '&':
		const longestEntity = 12
		entity := text[:strings.IndexByte(text[:min(len(text), longestEntity)], ';')+1]
		if meaning := html.UnescapeString(entity); meaning != entity && strings.Count(entity, "&") == 1 {
			return meaning, len(entity)
		}
	}
	return text[:1], 1
}

func nextBackslash(text string) (meaning string, size int) {
	if meaning, size = nextJSON(text); size > 1 {
		return meaning, size
	}
	value, isRune, rest, err := strconv.UnquoteChar(text, '\'')
	switch {
	case err != nil:
		return text[:1], 1
	case isRune:
		return string(value), len(text) - len(rest)
	}
	return string([]byte{byte(value)}), len(text) - len(rest)
}

func nextJSON(text string) (meaning string, size int) {
	const letters, meanings, unitSize = `"\/bfnrt`, "\"\\/\b\f\n\r\t", len(`\u0000`)
	if len(text) > 1 {
		if at := strings.IndexByte(letters, text[1]); at >= 0 {
			return meanings[at : at+1], 2
		}
	}
	first, ok := utf16Unit(text)
	if !ok {
		return text[:1], 1
	}
	second, _ := utf16Unit(text[unitSize:])
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return string(pair), 2 * unitSize
	}
	return string(first), unitSize
}

func utf16Unit(text string) (unit rune, ok bool) {
	if !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	value, ok := hexAt(text, 2, 4)
	return rune(value), ok
}

func hexAt(text string, at, digits int) (value uint16, ok bool) {
	if len(text) < at+digits {
		return 0, false
	}
	parsed, err := strconv.ParseUint(text[at:at+digits], 16, 16)
	return uint16(parsed), err == nil
}
