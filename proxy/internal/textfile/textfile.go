// Package textfile turns a JSON or YAML file, as an editor or a shell saved it, into UTF-8.
//
// golang.org/x/text does the decoding, and goes by the byte order mark. It has nothing that recognizes
// UTF-16 or Windows-1252 without a mark, and released versions read both, so those two rules are here. Add no others.
package textfile

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a copy of UTF-8 or UTF-16 data as UTF-8, without its byte order mark.
// Bytes that are not valid UTF-8 are left for the caller to report.
func Decode(data []byte) []byte { return decode(data, encoding.Nop) }

// DecodeWithWindows1252 is Decode, but reads data in which nothing beyond ASCII is valid UTF-8 as Windows-1252.
func DecodeWithWindows1252(data []byte) []byte {
	if utf8.Valid(data) || bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
		return Decode(data)
	}
	return decode(data, charmap.Windows1252)
}

func decode(data []byte, unmarked encoding.Encoding) []byte {
	// JSON and YAML start with ASCII, so a zero among the first two bytes means UTF-16.
	switch bytes.IndexByte(data[:min(len(data), 2)], 0) {
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // these decoders replace what they cannot read
	return text
}
