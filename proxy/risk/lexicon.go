package risk

import (
	"strings"
	"sync"
)

// form is how a verb is inflected.
type form uint8

const (
	baseForm   form = iota // delete
	thirdForm              // deletes
	gerundForm             // deleting
	nounForm               // deletion
)

// entry is what the lexicon knows of a word. Past participles are left out on
// purpose: "deleted" describes a thing, not what the tool does.
type entry struct {
	// lemma is the English base form.
	lemma   string
	sense   sense
	form    form
	vague   bool
	nouny   bool
	foreign bool
	class   class
}

func (e entry) is(c class) bool { return e.class&c != 0 }

// lexicon is built on first use and only read after that.
var lexicon = sync.OnceValue(func() map[string]entry {
	all := map[string]entry{}
	for s, list := range verbs {
		for word := range strings.FieldsSeq(list) {
			lemma := strings.TrimRight(word, "?")
			all[lemma] = entry{lemma: lemma, sense: s, vague: lemma != word, nouny: strings.HasSuffix(word, "??")}
		}
	}
	for _, list := range verbs {
		for word := range strings.FieldsSeq(list) {
			addInflections(all, all[strings.TrimRight(word, "?")])
		}
	}
	for noun, verb := range actionNouns {
		all[noun] = entry{lemma: noun, sense: all[verb].sense, form: nounForm, vague: true}
	}
	addClasses(all)
	for english, list := range translations {
		e := all[english]
		e.foreign = true
		for word := range strings.FieldsSeq(list) {
			all[word] = e
		}
	}
	return all
})

func addInflections(all map[string]entry, verb entry) {
	add := func(word string, f form) {
		if _, taken := all[word]; !taken {
			verb.form = f
			all[word] = verb
		}
	}
	word := verb.lemma
	if len(word) > 2 && word != "new" || word == "go" {
		add(withS(word), thirdForm)
	}
	// Spellings that English does not use are never looked up, so all are added.
	add(word+"ing", gerundForm)
	add(word+word[len(word)-1:]+"ing", gerundForm)
	add(strings.TrimSuffix(word, "e")+"ing", gerundForm)
}

func addClasses(all map[string]entry) {
	const neverPlural = determiner | preposition | conjunction | negation | subordinator
	for c, list := range classes {
		for word := range strings.FieldsSeq(list) {
			forms := []string{word}
			if c&neverPlural == 0 && len(word) > 2 && word != "new" {
				forms = append(forms, withS(word))
			}
			for _, spelling := range forms {
				e := all[spelling]
				e.class |= c
				if e.sense == notAVerb && (e.lemma == "" || spelling == word) {
					e.lemma = word
				}
				all[spelling] = e
			}
		}
	}
}

// withS returns a noun's plural, which is also a verb's third person.
func withS(word string) string {
	last := len(word) - 1
	switch {
	case word[last] == 'y' && !strings.ContainsRune("aeiou", rune(word[last-1])):
		return word[:last] + "ies"
	case strings.ContainsRune("sxz", rune(word[last])), strings.HasSuffix(word, "ch"), strings.HasSuffix(word, "sh"),
		word == "go", word == "echo", word == "undo":
		return word + "es"
	}
	return word + "s"
}
