package views

import (
	"context"
	"io"
	"unicode/utf8"

	"github.com/a-h/templ"

	"toolgate/proxy/wire"
)

// largeJSON is prettyJSON, written a piece at a time. Revealing and escaping can make text ten times as long.
func largeJSON(text string) templ.Component {
	const pieceBytes = 64 << 10
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		rest, err := wire.Indent([]byte(text))
		if err != nil {
			rest = []byte(text)
		}
		for len(rest) > 0 {
			end := min(pieceBytes, len(rest))
			for end < len(rest) && !utf8.RuneStart(rest[end]) {
				end++
			}
			if _, err := io.WriteString(w, templ.EscapeString(reveal(string(rest[:end])))); err != nil {
				return err
			}
			rest = rest[end:]
		}
		return nil
	})
}
