package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"toolgate/proxy/wire/escapes"
)

const (
	// shortestEcho is how many bytes in a row a text must share with a secret. A shorter secret must be there whole.
	shortestEcho = 6
	// maxEchoText bounds the work, and is more than a record keeps.
	maxEchoText = 8 << 10
	// lookupCost is how many bytes are scanned in the time that it takes to look up one piece.
	lookupCost = 10
)

// MaskEchoes masks the secrets in a text that may quote a JSON document, such as a server's error about a call. That
// includes any piece of what MaskForRecord masks in the document: escaped, in another case, in base64 or in hex.
func MaskEchoes(text string, document []byte) string {
	masked, _ := MaskEchoesPaced(text, document, nil) // only a pace can fail
	return masked
}

// MaskEchoesPaced is MaskEchoes for a search that may have to wait or stop. Its error is that of pace.
func MaskEchoesPaced(text string, document []byte, pace Pace) (string, error) {
	m := &masker{pacer: pacer{pace: pace}, forRecord: true}
	search := &echoSearch{text: text[:min(len(text), maxEchoText)], pacer: &m.pacer}
	m.found = search.markSecret
	m.maskJSON(document, 0)
	m.found = nil
	masked, _ := m.maskFrom(search.masked(), 0)
	if m.err != nil {
		return "", m.err
	}
	return masked, nil
}

// reading is a text with some layers of its escapes read.
type reading struct {
	text string
	// origins holds where in the first text each byte came from, and then where that text ends.
	origins []int
}

// readingsOf returns a text as it stands, and after each layer of escapes. All are in ASCII's lower case, with "+" as a space.
func readingsOf(text string, withOrigins bool) (readings []reading) {
	current := reading{text: text}
	for at := 0; withOrigins && at <= len(text); at++ {
		current.origins = append(current.origins, at)
	}
	for {
		readings = append(readings, reading{fold(current.text), current.origins})
		next := current.unescaped()
		if next.text == current.text || len(readings) > maxNesting {
			return readings
		}
		current = next
	}
}

func (r reading) unescaped() (next reading) {
	var text strings.Builder
	for at := 0; at < len(r.text); {
		meaning, size := escapes.Next(r.text[at:])
		text.WriteString(meaning)
		for r.origins != nil && len(next.origins) < text.Len() {
			next.origins = append(next.origins, r.origins[at])
		}
		at += size
	}
	if r.origins != nil {
		next.origins = append(next.origins, r.origins[len(r.text)])
	}
	next.text = text.String()
	return next
}

// fold keeps each byte in its place.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		} else if c == '+' {
			folded[i] = ' '
		}
	}
	return string(folded)
}

// echoSearch marks the bytes of a text that repeat a secret.
type echoSearch struct {
	*pacer
	text string
	// pieces holds where each run of up to shortestEcho bytes stands, in any reading. It is built for the first secret.
	pieces map[string][]span
	marked []bool
}

func (s *echoSearch) index() {
	s.pieces = map[string][]span{}
	s.marked = make([]bool, len(s.text))
	for _, r := range readingsOf(s.text, true) {
		for from := range len(r.text) {
			for to := from + 1; to <= min(len(r.text), from+shortestEcho); to++ {
				piece := r.text[from:to]
				s.pieces[piece] = append(s.pieces[piece], span{from: r.origins[from], to: r.origins[to]})
			}
		}
	}
}

func (s *echoSearch) markSecret(secret string) {
	if s.pieces == nil && s.proceed(len(s.text)*patternCost) {
		s.index()
	}
	for _, spelling := range slices.Compact([]string{strings.ToUpper(secret), secret, strings.ToLower(secret)}) {
		if !s.proceed(len(spelling) * lookupCost) {
			return
		}
		for _, r := range readingsOf(spelling, false) {
			s.markPieces(r.text)
		}
	}
	for _, encoded := range encodingsOf(secret) {
		if len(encoded) >= shortestEcho && s.proceed(len(encoded)) {
			s.markPieces(fold(encoded))
		}
	}
}

// encodingsOf includes base64 from each of the three positions that a secret can have within a longer value.
func encodingsOf(secret string) []string {
	encodings := []string{hex.EncodeToString([]byte(secret))}
	for skip := range min(3, len(secret)) {
		rest := []byte(secret[skip:])
		encodings = append(encodings, base64.RawStdEncoding.EncodeToString(rest), base64.RawURLEncoding.EncodeToString(rest))
	}
	return encodings
}

func (s *echoSearch) markPieces(secret string) {
	size := min(len(secret), shortestEcho)
	for at := 0; at+size <= len(secret) && s.proceed(lookupCost); at++ {
		piece := secret[at : at+size]
		for _, echo := range s.pieces[piece] {
			for i := echo.from; i < echo.to; i++ {
				s.marked[i] = true
			}
		}
		delete(s.pieces, piece) // so that a secret which repeats itself costs no more
	}
}

func (s *echoSearch) masked() string {
	if s.marked == nil {
		return s.text
	}
	var out strings.Builder
	for i, marked := range s.marked {
		if !marked {
			out.WriteByte(s.text[i])
		} else if i == 0 || !s.marked[i-1] {
			out.WriteString(Marker)
		}
	}
	return strings.ToValidUTF8(out.String(), "")
}
