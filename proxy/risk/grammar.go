package risk

import (
	"slices"
	"strings"
)

// action is a verb in its place.
type action struct {
	phrase
	at int
	// object is what the verb acts on, and rest is all that follows the verb.
	object, rest []word
}

func (a action) verb() word { return a.words[a.at] }

// head is the noun that the rest of the object describes.
func (a action) head() word {
	if len(a.object) == 0 {
		return word{}
	}
	return a.object[len(a.object)-1]
}

// evidence quotes the verb with its object.
func (a action) evidence() string {
	end := a.at + 1
	for end < len(a.words) && a.words[end-1].end < a.head().end {
		end++
	}
	return a.quote(a.at, end)
}

func actionAt(p phrase, at int) action {
	const longestObject = 7
	a := action{phrase: p, at: at, rest: p.words[at+1:]}
	// In "create, update or delete a page" the verbs share one object.
	from := 0
	for from < len(a.rest) && (a.rest[from].is(conjunction) || a.rest[from].sense != notAVerb && isJoined(p, at+1+from)) {
		from++
	}
	to := from
	for to < len(a.rest) && to-from < longestObject {
		w := a.rest[to]
		if w.is(preposition|conjunction) && w.gap != '-' ||
			to > from && (w.is(subordinator) || w.gap == ',' || w.gap == ':' || w.aside && !a.verb().aside) {
			break
		}
		to++
	}
	a.object = a.rest[from:to]
	return a
}

// nameAction is actionAt for a name, where the object may come first.
func nameAction(name phrase, at int) action {
	a := actionAt(name, at)
	if at == len(name.words)-1 {
		a.object = name.words[:at]
	}
	return a
}

// isJoined reports whether the word continues a list.
func isJoined(p phrase, at int) bool {
	if at > 1 && (p.words[at-1].text == "also" || isAdverb(p.words[at-1])) {
		at--
	}
	return at > 0 && (p.words[at].gap == ',' || p.words[at].gap == '/' || p.words[at-1].is(conjunction))
}

func isParticiple(w word) bool { return len(w.text) > 4 && strings.HasSuffix(w.text, "ed") }

func isAdverb(w word) bool {
	return w.sense == notAVerb && len(w.text) > 4 && strings.HasSuffix(w.text, "ly")
}

// isNegated looks back through a list of verbs: "does not change or delete".
func isNegated(p phrase, at int) bool {
	reach := 3
	for i := at - 1; i >= 0 && reach > 0 && p.words[i+1].gap != ':'; i-- {
		w := p.words[i]
		if w.is(negation) && w.text != "non" {
			return true
		}
		if w.text == "but" {
			return false
		}
		if w.sense == notAVerb && !w.is(conjunction) {
			reach--
		}
	}
	return false
}

// isNoun reports whether a word that could be a verb is plainly a noun here.
func isNoun(p phrase, at int) bool {
	w := p.words[at]
	if w.form == nounForm {
		return true
	}
	if (w.lemma == "merge" || w.lemma == "pull") && at+1 < len(p.words) && p.words[at+1].lemma == "request" {
		return true
	}
	if w.sense == paying &&
		(at+1 < len(p.words) && (p.words[at+1].is(record) || says(p.words[at+1:at+2], "signal", "recommendation")) ||
			at > 0 && says(p.words[at-1:at], "quote", "estimate", "simulate", "preview")) {
		return true
	}
	if w.form == gerundForm && at+1 < len(p.words) && says(p.words[at+1:at+2], "status", "history", "stats", "statistics") && at == 0 {
		return true
	}
	if !w.vague || w.sense <= querying {
		return false
	}
	if at > 0 && p.words[at-1].is(determiner) && !says(p.words[at-1:at], "this", "that", "it") {
		return true
	}
	if at+1 == len(p.words) {
		return false
	}
	next := p.words[at+1]
	canHeadCompound := w.sense == moving || w.sense == idling || w.nouny ||
		says(p.words[at:at+1], "build", "deploy", "call", "commit", "process")
	return next.text == "of" || w.nouny && next.is(preposition) ||
		canHeadCompound && w.form == baseForm && next.is(record) && next.lemma != "data"
}

// isProseVerb reports whether a word of a sentence can be a verb where it stands.
func isProseVerb(s phrase, at int) bool {
	w := s.words[at]
	if w.sense == notAVerb || isNoun(s, at) || introduces(s, at) {
		return false
	}
	if !w.nouny || w.form == thirdForm && at == 0 || takesObject(s, at) {
		return true
	}
	return at+2 < len(s.words) && s.words[at+1].is(conjunction) && s.words[at+2].sense != notAVerb ||
		at > 1 && s.words[at-1].is(conjunction) && s.words[at-2].sense != notAVerb && !s.words[at-2].vague
}

// takesObject reports whether a determiner follows, which shows a verb.
func takesObject(s phrase, at int) bool {
	return at+1 < len(s.words) && s.words[at+1].is(determiner) && s.words[at+1].gap == 0 && s.words[at+1].text != "that"
}

// openingVerb finds the verb with which a sentence says what the tool does, or
// returns -1. Only lead-ins such as "this tool lets you", or a label such as
// "Purpose:", may stand before it.
func openingVerb(s phrase) int {
	open := true
	for i, w := range s.words {
		open = open || w.gap == ':'
		if isUnspacedText(w.text) && w.sense != notAVerb {
			return unspacedVerb(s, i)
		}
		if open && isProseVerb(s, i) && !isLabel(s, i) {
			return i
		}
		open = open && (w.is(leadIn) || w.sense != notAVerb && introduces(s, i) || isAdverb(w) || w.aside || w.text[0] <= '9')
	}
	return -1
}

// introduces reports whether a verb only leads to another: "use this to", "lets you".
func introduces(s phrase, at int) bool {
	w := s.words[at]
	if at+1 == len(s.words) {
		return false
	}
	next := s.words[at+1]
	if next.text == "sure" || next.text == "this" && says(s.words[at:at+1], "call", "run", "invoke", "activate", "trigger", "execute") {
		return true
	}
	if !w.is(leadIn) {
		return false
	}
	if w.lemma == "enable" {
		return says(s.words[at+1:at+2], "you", "users", "agents") || next.form == gerundForm
	}
	return true
}

// isLabel reports whether a vague verb heads the sentence as "Note:" would.
func isLabel(s phrase, at int) bool {
	return s.words[at].vague && at+1 < len(s.words) && s.words[at+1].gap == ':'
}

func isUnspacedText(text string) bool { return text[0] >= 0xE3 }

// unspacedVerb picks the main verb: the first in Chinese, but the last in
// Japanese and Korean, which end their sentences with it.
func unspacedVerb(s phrase, first int) int {
	last := s.words[len(s.words)-1]
	text := s.source[s.words[0].start:min(len(s.source), last.end+6)]
	verbLast := strings.ContainsFunc(text, func(r rune) bool { return r >= 'ぁ' && r <= 'ゖ' || r >= '가' && r <= '힣' })
	found := -1
	for i := first; i < len(s.words); i++ {
		if w := s.words[i]; w.foreign && w.sense != notAVerb && (i == 0 || !s.words[i-1].is(negation)) {
			found = i
			if !verbLast {
				break
			}
		}
	}
	return found
}

// embeddedVerb finds a verb deeper in a sentence that opens with none: "an
// agent that books flights", "use when the user wants to delete a page".
func embeddedVerb(s phrase) int {
	for i := 1; i < len(s.words); i++ {
		w := s.words[i]
		before := s.words[i-1]
		if isAdverb(before) && i > 1 {
			before = s.words[i-2]
		}
		if w.aside || !isProseVerb(s, i) || isNegated(s, i) {
			continue
		}
		switch {
		case w.foreign,
			w.form == baseForm && (slices.Contains([]string{"to", "can", "will"}, before.text) || isPermitted(s, i) ||
				w.gap == ',' && !w.vague),
			w.form == thirdForm && (!w.vague || before.is(self|subordinator)),
			w.form == gerundForm && (before.text == "for" || before.text == "by" || says(s.words[i-1:i], "supports", "allows")):
			return i
		}
	}
	return -1
}

// isPermitted spots the verb in "lets you delete".
func isPermitted(s phrase, at int) bool {
	return at > 1 && says(s.words[at-2:at-1], "let", "help") && says(s.words[at-1:at], "you", "user", "agent")
}

// joinedVerbs finds the verbs that a sentence adds to the one at first. It is
// stricter after a verb that reads, whose object is often a list of other
// people's actions: "list create and delete events".
func joinedVerbs(s phrase, first int, name phrase) []int {
	lead := s.words[first]
	reads := lead.sense <= querying
	var found []int
	last := first
	for i := first + 1; i < len(s.words); i++ {
		w := s.words[i]
		if w.is(subordinator) && !w.is(determiner) ||
			reads && (w.text == "that" || w.text == "to" && i+1 < len(s.words) && s.words[i+1].sense > querying) {
			break
		}
		if w.sense == notAVerb || w.aside || w.form > max(lead.form, thirdForm) || !isJoined(s, i) || isNegated(s, i) ||
			!isProseVerb(s, i) ||
			w.sense == managing && w.vague {
			continue
		}
		chained := i-last == 1 || i-last == 2 && s.words[i-1].is(conjunction)
		plain := !w.vague || says(name.words, w.lemma) || i+1 < len(s.words) && s.words[i+1].is(asset)
		newClause := startsClause(s, i)
		if (w.form == lead.form || lead.sense == performing) && (chained || plain && (!reads || newClause)) || takesObject(s, i) {
			found = append(found, i)
			last = i
		}
	}
	return found
}

// startsClause reports whether a joined verb opens a clause of its own.
func startsClause(s phrase, i int) bool {
	w := s.words[i]
	if isUnspacedText(w.text) {
		return slices.Contains([]string{"并", "並", "然后"}, s.words[i-1].text)
	}
	return i > 1 && i+1 < len(s.words) && w.gap == 0 && s.words[i-1].text != "or" && !isPairedNoun(s.words[i-2])
}

// isPairedNoun spots the first half of "read and write latency".
func isPairedNoun(w word) bool {
	return w.sense != notAVerb && !w.vague || w.sense == controlling || w.sense == paying
}

// ownVerb finds the verb of a later sentence that is about the tool itself,
// such as "Also deletes its files" or "This will charge the card". An order
// such as "Delete it afterwards" is advice to the model.
func ownVerb(s phrase) int {
	at := openingVerb(s)
	if at < 0 || s.words[at].foreign {
		return -1
	}
	w := s.words[at]
	before := s.words[:at]
	aboutSelf := classOf(before)&self != 0 && !says(before, "use", "for", "you") || says(before, "can", "will") && !says(before, "you")
	if aboutSelf || w.form == thirdForm && (!w.vague || takesObject(s, at)) {
		return at
	}
	return -1
}

// startsWithUnknownVerb spots "Frobnicates the widget", which must not be
// read as the name of something that the tool returns.
func startsWithUnknownVerb(s phrase) bool {
	first := s.words[0]
	if first.lemma != "" {
		return false
	}
	if len(s.words) > 1 && s.words[1].is(determiner) && s.words[1].gap == 0 {
		return true
	}
	stem := strings.TrimSuffix(first.text, "s")
	return len(stem) > 6 &&
		slices.ContainsFunc([]string{"ize", "ify", "ifie", "icate"}, func(ending string) bool { return strings.HasSuffix(stem, ending) })
}
