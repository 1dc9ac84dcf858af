package models

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"gorm.io/gorm"

	"toolgate/proxy/wire/escapes"
)

// searchBatch is how many candidates a search for text reads with one query.
const searchBatch = 500

// mayHold narrows a query to the rows whose column could hold a text. Neither database reads JSON's escapes in
// text, and SQLite knows only ASCII's cases, so textMatcher has the last word.
func (t *TeamStore) mayHold(query *gorm.DB, column, text string) *gorm.DB {
	if text == "" {
		return query
	}
	like := column + ` LIKE ? ESCAPE '\'`
	holds := "instr(" + column + ", ?) > 0"
	// SQLite's LIKE skips to a character several times as fast as its instr does.
	hasEscape := column + ` LIKE '%\%'`
	if t.store.db.Postgres {
		like = column + ` ILIKE ? ESCAPE '\'`
		holds = "strpos(" + column + ", ?) > 0"
		hasEscape = "strpos(" + column + ", chr(92)) > 0"
	}
	const escape = `\`
	notASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	query = query.Where("("+like+" OR "+hasEscape+")", strings.Join(strings.FieldsFunc(likePattern(text), notASCII), "%"))

	at := strings.IndexFunc(text, notASCII)
	if at < 0 {
		return query
	}
	letter, _ := utf8.DecodeRuneInString(text[at:])
	spellings := []any{escape, string(letter)}
	for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
		spellings = append(spellings, string(other))
	}
	return query.Where("("+holds+strings.Repeat(" OR "+holds, len(spellings)-1)+")", spellings...)
}

// textMatcher returns a test of whether stored text holds the wanted text, in any case, as it stands or with its escapes read.
func textMatcher(wanted string) func(stored string) bool {
	const maxNesting = 3 // of JSON within JSON's strings
	wanted = foldCase(wanted)
	return func(stored string) bool {
		for nesting := 0; wanted != "" && !strings.Contains(foldCase(stored), wanted); nesting++ {
			if nesting == maxNesting || !strings.Contains(stored, `\`) {
				return false
			}
			stored = escapes.DecodeJSON(stored)
		}
		return true
	}
}

// foldCase goes by way of upper case, so that letters with two lower cases, such as sigma, end up alike.
func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }
