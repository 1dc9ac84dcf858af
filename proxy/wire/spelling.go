package wire

import (
	"fmt"
	"strings"
	"unicode"
)

// fold maps every spelling that some lenient reader takes for the same key to
// one string: any case, Unicode's odd cases (ſ, K, ı, İ), space around it, and
// text after a NUL, which C parsers drop.
func fold(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	name = strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// spellings is a set of names that must be written exactly.
type spellings map[string]string

func exactly(names ...string) spellings {
	set := make(spellings, 2*len(names))
	for _, name := range names {
		set[name] = name
		set[fold(name)] = name
	}
	return set
}

// meant returns the name of the set that a lenient reader could take name for.
func (s spellings) meant(name string) (string, bool) {
	if exact, ok := s[name]; ok {
		return exact, true
	}
	exact, ok := s[fold(name)]
	return exact, ok
}

// check refuses an object that holds one of the names twice or misspelt.
func (s spellings) check(object Object) error {
	for i, member := range object {
		exact, ok := s.meant(member.Name)
		if ok && exact != member.Name {
			return fmt.Errorf("the key %.80q could be read as %q", member.Name, exact)
		}
		if ok && object[:i].Get(exact) != nil {
			return fmt.Errorf("the key %q is given twice", exact)
		}
	}
	return nil
}
