package risk

import (
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Tokens estimates what definitions cost in a model's prompt. It counts what
// clients pass on, which is the name, the description and the input schema as
// compact JSON. Tokenisers differ, so docs/risk.md gives the method and its error.
func Tokens(definitions []Definition) int {
	const framing = 12 // the keys and punctuation around the three fields
	total := 0
	for _, def := range definitions {
		schema := def.InputSchema.Clone()
		if err := schema.Compact(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
			schema = def.InputSchema
		}
		total += framing + textTokens(def.Name) + textTokens(def.Description) + textTokens(string(schema))
	}
	return total
}

// textTokens cuts text into runs of one kind of character, as tokenisers do
// before they merge, and charges each run by its length.
func textTokens(text string) int {
	// Each kind is the number of its characters that one token holds.
	const unspaced, otherLetter, digit, mark, letter, space = 1, 2, 3, 4, 8, 0
	total := 0
	kind := space
	length := 0
	for _, r := range text {
		next := mark
		switch {
		case r == ' ', r == '_':
			next = space
		case isLatinLetter(r):
			next = letter
		case r >= '0' && r <= '9':
			next = digit
		case r >= utf8.RuneSelf && unicode.IsLetter(r) && !isUnspaced(r):
			next = otherLetter
		case r >= utf8.RuneSelf:
			next = unspaced
		}
		if next != kind {
			kind = next
			length = 0
		}
		if kind != space && length%kind == 0 {
			total++
		}
		length++
	}
	return total
}
