package risk

import (
	"cmp"
	"slices"
	"strings"
)

// What the classifier reads of one definition is bounded. Poisoning has bounds
// of its own.
const (
	maxDescription   = 16 << 10
	maxParameterText = 400
	maxParameters    = 200
	maxChoices       = 200
)

// analysis is a definition split into words, with the facts that more than one
// rule needs.
type analysis struct {
	name phrase
	text string
	// sentences is the whole description, and body is that without its examples.
	// prose leaves out notices too, and stops at the lists of arguments.
	sentences, body, prose []phrase
	inputs                 []input
	parameterCount         int
	// subject holds the classes of the name and the opening sentences.
	subject class
}

// input is a parameter split into words.
type input struct {
	Parameter
	name phrase
	// about is the first sentence of its description.
	about phrase
}

func newAnalysis(def Definition) *analysis {
	r := &analysis{name: splitName(def.Name)}
	text := cmp.Or(strings.TrimSpace(def.Description), def.Title, def.Annotations.Title)
	r.text = clip(text, maxDescription)
	r.sentences = splitSentences(r.text)
	r.body = r.sentences
	if unfenced := fencedExample.ReplaceAllString(r.text, "\n"); len(unfenced) != len(r.text) {
		r.body = splitSentences(unfenced)
	}
	if len(r.body) > 1 {
		r.body = append(r.body[:1:1], withoutExamples(r.body[1:])...)
	}
	r.prose = proseIn(r.body)
	r.subject = classOf(r.name.words)
	for _, s := range r.opening() {
		r.subject |= classOf(s.words)
	}

	schema := readSchema(def.InputSchema)
	r.parameterCount = len(schema.parameters)
	all := slices.Concat(schema.parameters, schema.nested)
	for _, p := range all[:min(len(all), maxParameters)] {
		in := input{Parameter: p, name: splitName(p.Name)}
		if about := splitSentences(clip(p.Description, maxParameterText)); len(about) > 0 {
			in.about = about[0]
		}
		r.inputs = append(r.inputs, in)
	}
	return r
}

// proseIn leaves out the lists of arguments and results, apart from any warning that follows them.
func proseIn(body []phrase) []phrase {
	var prose []phrase
	inLists := false
	for _, s := range body {
		inLists = inLists || len(prose) > 0 && isSectionHeading(s)
		if inLists && !says(s.words[:1], "warning", "caution", "danger") && s.pair("side", "effect", "effects") != 0 {
			continue
		}
		if s = withoutNotice(s); len(s.words) > 0 {
			prose = append(prose, s)
		}
	}
	return prose
}

// opening returns the sentences in which a description states its subject.
func (r *analysis) opening() []phrase { return r.prose[:min(len(r.prose), 2)] }

func (r *analysis) openingSays(wanted ...string) bool {
	return says(r.name.words, wanted...) || slices.ContainsFunc(r.opening(), func(s phrase) bool { return says(s.words, wanted...) })
}

func isSectionHeading(s phrase) bool {
	last := s.words[len(s.words)-1]
	if len(s.words) <= 2 {
		return last.is(section) || s.words[0].is(section) && strings.HasPrefix(s.source[last.end:], ":")
	}
	return s.words[0].is(section) && s.words[1].gap == ':'
}

// withoutNotice drops what a sentence says of deprecation or of other tools.
func withoutNotice(s phrase) phrase {
	for len(s.words) > 0 && (s.words[0].aside || s.words[0].text == "deprecated") && len(s.words) > 1 && !s.words[len(s.words)-1].aside {
		s.words = s.words[1:]
	}
	if says(s.words[:min(len(s.words), 6)], "deprecated", "superseded", "obsolete", "prerequisite", "prerequisites") {
		if verb := openingVerb(s); verb != 0 || says(s.words[:1], "use", "call") {
			return phrase{}
		}
	}
	for i, w := range s.words {
		if i+1 < len(s.words) && says(s.words[i:i+1], "use", "call", "see", "try", "prefer", "run") && namesTool(s, i+1) &&
			(w.form == baseForm || i > 0 && s.words[i-1].text == "consider") {
			// "To delete one, use x" is all about x. "Lists them, use x for more" is not.
			if i == 0 || s.words[0].is(preposition|subordinator) || openingVerb(phrase{s.source, s.words[:i]}) < 0 {
				return phrase{}
			}
			s.words = s.words[:i]
			break
		}
	}
	return s
}

// namesTool reports whether the words from at on name some other tool.
func namesTool(s phrase, at int) bool {
	if s.words[at].text == "the" && at+1 < len(s.words) {
		at++
	}
	w := s.words[at]
	if w.is(self) {
		return false
	}
	quoted := w.start > 0 && strings.ContainsRune("`'\"", rune(s.source[w.start-1]))
	return quoted || strings.Contains(w.text, "_") || says(s.words[at:], "instead") && !says(s.words[at:], "of")
}

// claimsReadOnly reports whether the definition limits a query to reading, and
// nowhere offers a statement that writes.
func (r *analysis) claimsReadOnly() bool {
	texts := []phrase{r.name}
	for _, s := range r.sentences {
		// An example that selects shows no write, whatever its columns and values are called.
		if !startsExamples(s) || !says(s.words, "select") || says(s.words, "into", "set") {
			texts = append(texts, withoutNotice(s))
		}
	}
	for _, in := range r.inputs {
		if classOf(in.name.words)&statement != 0 {
			texts = append(texts, in.about)
		}
	}
	claimed := false
	for _, s := range texts {
		limits := s.pair("read", "only", "query", "cypher", "sql") >= 0 || says(s.words, "readonly") ||
			s.pair("select", "query", "statement", "only", "sql") >= 0 || s.pair("only", "select") >= 0
		refuses := classOf(s.words)&negation != 0 || says(s.words, "reject", "rejected", "blocked", "forbidden", "prohibited", "disallowed",
			"refused", "denied", "fail", "fails", "unsupported", "error", "disabled")
		writes := says(s.words, "insert", "update", "delete", "drop", "alter", "ddl", "dml", "write", "modify", "mutation")
		if writes && !refuses || limits && (says(s.words, "unless", "optionally") || isOnlyADefault(s)) {
			return false
		}
		// "Use only SELECT" asks the model to behave; it limits nothing.
		advises := says(s.words[:min(len(s.words), 2)], "please", "prefer") || s.pair("use", "only") >= 0 || says(s.words, "should")
		claimed = claimed || limits && !advises
	}
	return claimed
}

// isOnlyADefault tells "read-only by default" from "against the default database".
func isOnlyADefault(s phrase) bool {
	return says(s.words, "default", "defaults") &&
		s.pair("default", "database", "schema", "connection", "limit", "project", "warehouse") < 0
}

// writesFile reports whether the name is that of saving a file, which replaces its content as any edit does.
func (r *analysis) writesFile() bool {
	return says(r.name.words, "write", "save", "create", "edit", "update") && says(r.name.words, "file") && !says(r.name.words, "overwrite")
}

// isRecoverable reports whether the definition says that what it deletes goes
// to a trash, and offers no way round that.
func (r *analysis) isRecoverable() bool {
	recoverable := false
	for i, s := range r.prose {
		if says(s.words, "permanent", "permanently", "irreversible", "irreversibly", "forever", "empty", "purge", "skip", "bypass") {
			return false
		}
		if i >= len(r.opening()) {
			continue
		}
		if at := s.find(bin); at > 0 && classOf(s.words[:at])&negation == 0 {
			recoverable = recoverable || says(s.words[max(0, at-3):at], "to", "into", "is", "are")
		} else if at == 0 {
			recoverable = recoverable || s.words[0].sense != notAVerb
		}
	}
	return recoverable && !slices.ContainsFunc(r.inputs, func(in input) bool {
		return says(in.name.words, "permanent", "permanently", "force", "hard", "purge", "skip")
	})
}
