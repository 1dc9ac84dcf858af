package sqlrisk

import (
	"strings"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

var (
	// changingWords start a statement that changes something, in some database. SQL Server needs no semicolon
	// before one, so it deletes on SELECT 1 DELETE FROM t, where PostgreSQL only names a column.
	changingWords = effect.Words(`insert update delete merge truncate drop alter create grant revoke deny exec execute into
		shutdown kill backup restore dbcc declare set use waitfor reconfigure checkpoint disable commit rollback nextval`)
	// These are harmless functions too.
	alsoFunctions = effect.Words("insert truncate")
	// otherVerbs change something only at the start of a statement.
	otherVerbs   = effect.Words("call do copy replace rename load attach pragma vacuum reindex refresh lock import begin")
	sourceWords  = effect.Words("select from join table")
	erasingWords = effect.Words("delete drop truncate")
)

// landmark is a token that can start a statement, call a function or bring in a table.
type landmark struct {
	at int
	// after is where the token before a bracket starts, since that is the function.
	after int
}

func (l lexing) landmarks(text string) (found []landmark, hasCodeComment bool) {
	previous := -1
	for each := range l.tokens(text) {
		word := each.keyword()
		switch {
		case each.isCodeComment():
			return nil, true
		case each.text == "(":
			found = append(found, landmark{each.at, previous})
		case each.text == ";", each.text == ",", changingWords[word], sourceWords[word]:
			found = append(found, landmark{at: each.at})
		}
		previous = each.at
	}
	return found, false
}

// readingsAgree reports whether no way of lexing the text finds a landmark that the parsers which accepted it did not see.
func readingsAgree(text string, dialect Dialect, parsed []Dialect) bool {
	seen := map[landmark]bool{}
	for _, each := range parsed {
		found, _ := lexingsOf(each)[0].landmarks(text)
		for _, mark := range found {
			seen[mark] = true
		}
	}
	for _, rules := range lexingsOf(dialect) {
		found, hasCodeComment := rules.landmarks(text)
		if hasCodeComment {
			return false
		}
		for _, mark := range found {
			if !seen[mark] {
				return false
			}
		}
	}
	return true
}

// hidesStatement reports whether a query holds a word with which another database would start a change.
func hidesStatement(text string, statements []Statement) bool {
	for _, statement := range statements {
		if statement.Category.Exceeds(risk.Other) {
			return false
		}
	}
	for _, rules := range allLexings {
		verb := ""
		for each := range rules.tokens(text) {
			word := each.keyword()
			isCall := alsoFunctions[word] && strings.HasPrefix(text[each.at+len(each.text):], "(")
			switch {
			case each.text == ";":
				verb = ""
			case verb == "":
				verb = word
			case verb != "show" && verb != "explain" && changingWords[word] && !isCall:
				return true
			}
		}
	}
	return false
}

// suspect looks through a text that could not be parsed. Some databases run its first statements before they
// reach the error, so even a tool that is said to only read must not pass it as a read if it has a word that writes.
func suspect(text string, dialect Dialect) (found effect.Effect) {
	if len(text) > MaxBytes {
		found.Raise(risk.Execute, "the SQL is too long to be checked")
		return found
	}
	for _, rules := range lexingsOf(dialect) {
		verb := ""
		for each := range rules.tokens(text) {
			word := each.keyword()
			switch {
			case each.text == ";" && erasingWords[verb]:
				found.Raise(risk.Destructive, "a statement is "+strings.ToUpper(verb))
			case changingWords[word], verb == "" && otherVerbs[word], each.isCodeComment():
				found.Raise(risk.Execute, "the SQL could not be checked, and may write")
			}
			if each.text == ";" {
				verb = ""
			} else if verb == "" {
				verb = word
			}
		}
	}
	return found
}
