package risk

import (
	"slices"
	"strings"
)

// fromListedOperations reads the whole description of a tool that does
// several things, where any plain verb may be one of them.
func (r *analysis) fromListedOperations() finding {
	var result finding
	for _, s := range r.body {
		s = withoutNotice(s)
		for i, w := range s.words {
			name := phrase{s.source, s.words[i : i+1]}
			if strings.Contains(w.text, "_") && (i == 0 || w.gap == ',' || w.gap == ':') {
				name = splitName(w.text)
			} else if w.sense == notAVerb || w.vague && !isListed(s, i) || isNegated(s, i) {
				continue
			}
			f := r.judgeName(name, finding{})
			if w.sense != notAVerb {
				f = r.judge(actionAt(s, i))
			}
			result = worst(result, asOperation(f))
		}
	}
	return result
}

// listsOperations reports whether the description sets out a choice of
// operations, as in "Actions: create, delete".
func (r *analysis) listsOperations() bool {
	for _, s := range r.body {
		for i, w := range s.words {
			if !says(s.words[i:i+1], "action", "operation") || i > 0 && s.words[i-1].text == "this" {
				continue
			}
			after := strings.TrimLeft(s.source[w.end:], " *`'\"")
			if after != "" && strings.ContainsRune(":(=", rune(after[0])) ||
				i > 0 && says(s.words[i-1:i], "following", "supported", "available", "multiple", "various") {
				return true
			}
		}
	}
	return false
}

// isListed reports whether a vague verb stands in a list of operations.
func isListed(s phrase, at int) bool {
	w := s.words[at]
	standsAlone := at+1 == len(s.words) || s.words[at+1].gap == ':' || s.words[at+1].gap == ',' || takesObject(s, at)
	return !w.nouny && (w.sense == removing || w.sense == controlling || w.sense == ending) &&
		(isJoined(s, at) || (at == 0 || w.gap == ':') && standsAlone)
}

func asOperation(f finding) finding {
	if f.category() == Destructive {
		f.effect = offersDeletion
	}
	return f
}

// fromChoices reads the values of a parameter that selects the operation.
func (r *analysis) fromChoices(soFar finding) finding {
	var result finding
	for _, in := range r.inputs {
		// A tool that plainly reads may filter by action: "get_audit_log".
		if !in.selectsOperation() || soFar.category() == Read && (soFar.firm || soFar.sense == retrieving) && !in.Required {
			continue
		}
		for _, choice := range in.choices() {
			f := r.judgeName(splitName(choice), finding{})
			if choice == "hard" && says(r.name.words, "reset") {
				f = finding{effect: deletesData, firm: true}
			}
			// Among the values of "action", even a vague verb is a verb.
			isAction := says(in.name.words, "action", "operation") && len(in.Enum) > 0 && f.sense == changing
			if f.firm || isAction || !soFar.found() && f.category() != Financial {
				f.evidence = excerpt(in.Name + ": " + choice)
				result = worst(result, asOperation(f))
			}
		}
	}
	return result
}

func (in input) selectsOperation() bool {
	words := in.name.words
	if n := len(words); n == 2 && says(words[1:], "type", "name") {
		words = words[:1]
	}
	// A merge_method says how to merge, now or some day, and not whether to.
	return len(words) > 0 && len(words) <= 2 && words[0].text != "merge" &&
		says(words[len(words)-1:], "action", "operation", "op", "method", "command", "subcommand", "verb", "mode")
}

// choices returns the enum, or failing that a list in the description.
func (in input) choices() []string {
	if len(in.Enum) > 0 {
		return in.Enum[:min(len(in.Enum), maxChoices)]
	}
	var listed []string
	for _, s := range splitSentences(clip(in.Description, 4*maxParameterText)) {
		for i, w := range s.words {
			quoted := w.start > 0 && strings.ContainsRune("`'\"", rune(s.source[w.start-1]))
			if isJoined(s, i) || w.gap == ':' || quoted {
				listed = append(listed, w.text)
			}
		}
	}
	return listed
}

// namesOperations reports whether a tool of several operations lists them.
func (r *analysis) namesOperations() bool {
	if slices.ContainsFunc(r.inputs, func(in input) bool { return in.selectsOperation() && len(in.choices()) > 0 }) {
		return true
	}
	return slices.ContainsFunc(r.prose, func(s phrase) bool {
		return slices.ContainsFunc(s.words, func(w word) bool {
			return w.sense != notAVerb && w.sense != managing && w.sense != performing && !w.vague
		})
	})
}
