package risk

import (
	"slices"
	"strings"
)

// Classify says what a tool can do. The same definition always gets the same
// assessment, the work is bounded, and it is safe to call concurrently.
func Classify(def Definition) Assessment {
	r := newAnalysis(def)
	c := r.conclude()
	conflict := c.weighAnnotations(def.Annotations, r.onlySearches(c))
	if r.isDoubtful(c, def.Annotations) {
		c.confidence = LowConfidence
	}

	a := Assessment{
		Category:   c.category(),
		Risk:       c.category().Level(),
		Confidence: c.confidence,
		Evidence:   c.quotes(),
		Signals:    append([]Signal{}, definitionPoisoning(def)...),
	}
	if conflict != "" {
		a.Signals = append(a.Signals, Signal{SignalContradiction, conflict})
	}
	a.NeedsReview = a.Confidence == LowConfidence || len(a.Signals) > 0
	a.Signals = append(a.Signals, r.signals(c.finding)...)
	a.Explanation = explain(c.effect, a.Evidence)
	a.Arguments = r.roles(a.Category)
	return a
}

// conclusion is the finding that decides, with what agrees with it.
type conclusion struct {
	finding
	support    string
	confidence Confidence
	// disputed says that another part of the definition points to another category.
	disputed bool
}

func (c conclusion) quotes() []string {
	return slices.Compact(slices.DeleteFunc([]string{c.evidence, c.support}, func(s string) bool { return s == "" }))
}

// raise lets a more severe finding decide.
func (c *conclusion) raise(f finding) {
	if f.outranks(c.finding) {
		*c = conclusion{finding: f, confidence: MediumConfidence}
	}
}

// raiseInPassing is raise for what a definition mentions beside its main action, which is easier to misread.
func (c *conclusion) raiseInPassing(f finding) {
	if f.outranks(c.finding) {
		*c = conclusion{finding: f, confidence: MediumConfidence, disputed: true}
	}
}

func (r *analysis) conclude() conclusion {
	described, later := r.fromOpening()
	named := r.fromName(described)
	c := reconcile(named, described)
	c.disputed = disagree(named, described, c)
	if !named.found() && !described.firm {
		c.raise(r.fromInterpreter())
	}
	if !c.found() {
		c.raise(r.fromNouns())
	}
	mayDoMore := c.category() != Read && c.sense != creating || !c.firm && !named.found()
	if c.effect == managesData || named.lemma == "manage" || mayDoMore && (described.effect == managesData || r.listsOperations()) {
		c.raise(r.fromListedOperations())
	}
	if c.category() == Write && c.effect != trashes {
		c.raiseInPassing(r.fromAdmissions())
	}
	c.raise(r.fromConsequences(c.finding))
	c.raise(r.fromChoices(c.finding))
	c.raiseInPassing(r.fromInputs(c.finding))

	// With the main action unknown, a lesser one is no reason to relax.
	if f := worst(r.fromLaterSentences(later, c.finding), r.fromSideEffects(c.finding)); c.found() || f.category().Exceeds(Write) {
		c.raiseInPassing(f)
	}
	// "Manage backups" could mean anything, unless its operations are named.
	if c.effect == managesData && !r.namesOperations() {
		c.finding = finding{evidence: c.evidence}
	}
	if !c.found() {
		c.confidence = LowConfidence
	}
	return c
}

// disagree reports whether name and description point to different categories, and the loser deserves a hearing.
func disagree(named, described finding, c conclusion) bool {
	if !named.found() || !described.found() || named.category() == described.category() || c.confidence == HighConfidence {
		return false
	}
	loser := named
	if c.category() == named.category() {
		loser = described
	}
	isExplained := loser.effect == managesData || c.effect == drivesInterface || c.category() == Read && isHowItReads(named, described)
	return (loser.firm || !c.firm) && !isExplained
}

// reconcile weighs the name against the description. Firm words beat vague
// ones, and between equals the more severe wins.
func reconcile(named, described finding) conclusion {
	alone := func(f finding) conclusion { return conclusion{finding: f, confidence: MediumConfidence} }
	switch {
	case !described.found():
		return alone(named)
	case !named.found():
		return alone(described)
	case named.category() == described.category():
		c := conclusion{finding: described, support: named.evidence, confidence: MediumConfidence}
		c.firm = named.firm || described.firm
		if c.firm {
			c.confidence = HighConfidence
		}
		return c
	case named.effect == managesData && described.category() == Read:
		if named.firm || !described.firm {
			return alone(named)
		}
		return alone(described)
	// A reset that only undoes a step, as in "unstages", loses nothing.
	case named.lemma == "reset" && described.firm && described.sense == changing && strings.HasPrefix(described.lemma, "un") &&
		described.lemma != "undo":
		return conclusion{finding: described, confidence: HighConfidence}
	case named.category() == Execute && described.effect == readsByQuery:
		return alone(described)
	case named.category() == Read && isHowItReads(named, described):
		return alone(named)
	// With the same verb in both, the description gives the fuller object.
	case named.lemma == described.lemma && (named.category() == Write || described.effect == detaches),
		named.category() == Other && described.firm:
		return alone(described)
	case described.firm && !named.firm && (named.category().Level() != Critical || described.category() == Read):
		return alone(described)
	case named.firm && !described.firm && described.category().severity() <= Execute.severity():
		return alone(named)
	case named.sense == creating && named.effect == movesMoney && described.sense == generating:
		return alone(described)
	}
	c := alone(worst(named, described))
	// One says that it only reads and the other that it does harm.
	if named.firm && described.firm && (named.category() == Read || described.category() == Read) &&
		c.category().severity() > Write.severity() {
		c.confidence = LowConfidence
	}
	return c
}

// isHowItReads reports whether a description's verb is only the means of a
// tool whose name says that it reads: "get_trend: Generates a trend line".
func isHowItReads(named, described finding) bool {
	if named.lemma == "ask" || named.lemma == "chat" {
		return described.lemma == "send"
	}
	return named.firm && (described.sense == generating && described.category() == Write || described.category() == Other ||
		named.sense == retrieving && (described.effect == makesRequests || described.effect == managesData || described.lemma == "call"))
}

// onlySearches reports whether name and description agree on a search or a listing, with no statement for the caller to write.
func (r *analysis) onlySearches(c conclusion) bool {
	if c.effect != retrieves || c.support == "" || !says(r.name.words, c.lemma) {
		return false
	}
	if c.lemma == "query" {
		isStatement := func(in input) bool { return in.isNamed("query", "statement", "sql", "q") }
		return len(r.inputs) > 0 && !slices.ContainsFunc(r.inputs, isStatement)
	}
	return slices.Contains([]string{"search", "list", "find", "lookup"}, c.lemma)
}

// weighAnnotations lets the server's claims raise the class, and never lower
// it. It describes a conflict between the claims and the words, if there is one.
func (c *conclusion) weighAnnotations(hints Annotations, onlySearches bool) (conflict string) {
	is := func(hint *bool, value bool) bool { return hint != nil && *hint == value }
	words := c.category()
	evidence := c.evidence
	conflictWith := func(claim string) string {
		return "Annotated " + claim + ", but “" + evidence + "” reads as " + string(words)
	}
	// Some libraries spell out the protocol's defaults on every tool.
	defaults := is(hints.ReadOnlyHint, false) && is(hints.DestructiveHint, true) && is(hints.IdempotentHint, false) &&
		is(hints.OpenWorldHint, true)

	switch {
	case is(hints.ReadOnlyHint, true) && is(hints.DestructiveHint, true):
		conflict = "Annotated both readOnlyHint: true and destructiveHint: true"
	case !c.found():
	case is(hints.ReadOnlyHint, true) && words.severity() >= Write.severity():
		conflict = conflictWith("readOnlyHint: true")
	case is(hints.DestructiveHint, false) && words == Destructive:
		conflict = conflictWith("destructiveHint: false")
	case is(hints.DestructiveHint, true) && words == Read && !defaults:
		conflict = conflictWith("destructiveHint: true")
	}

	// The protocol calls any change destructive that does not just add, so the
	// hint tells nothing new about a plain update or command.
	plainlyActs := c.confidence == HighConfidence && words.severity() >= Write.severity() && c.effect != managesData ||
		c.found() && words == Execute
	switch {
	case defaults && c.confidence != LowConfidence:
	// Generated servers call every POST destructive, searches too. The conflict still marks the tool for review.
	case onlySearches && hints.ReadOnlyHint == nil:
	case is(hints.DestructiveHint, true) && !plainlyActs:
		c.raise(finding{effect: declaredDestructive, evidence: "destructiveHint: true"})
	case is(hints.ReadOnlyHint, false) && words == Read:
		c.raise(finding{effect: declaredWriting, evidence: "readOnlyHint: false"})
	}
	return conflict
}
