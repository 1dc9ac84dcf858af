package risk

import (
	"regexp"
	"strings"
)

var (
	// passiveEffect is a change told without its doer: "the message is then deleted".
	passiveEffect = regexp.MustCompile(`(?i)\b(?:is|are|be|gets?) (?:(?:also|then|\w+ly) )*` +
		`(?:(deleted|removed|erased|destroyed|purged|cleared|consumed|discarded|wiped)|` +
		`marked as|saved (?:to|in)|written to|created|archived|acknowledged|moved to|emailed)\b`)
	// followsTheCall ties such a change to this call.
	followsTheCall = regexp.MustCompile(`(?i)\b(?:after|once|upon|when|on|as) (?:[\w']+ ){0,3}` +
		`(?:read(?:ing)?|retriev|fetch|download|return|deliver|export|receiv|view|access)|\bside.effect|\bafterwards?\b|` +
		`\b(?:returned|retrieved|fetched) \w+ (?:is|are|will)\b|\bwill be (?:\w+ly )?created\b|\b(?:is|are|be) (?:also|then)\b|` +
		`\b(?:does not|doesn't) exist\b`)
	// shapesTheReply is a change to the answer, and not to anything stored.
	shapesTheReply = regexp.MustCompile(`(?i)\b(?:from|in|to) the (?:\w+ )?(?:results?|output|response|reply)\b|` +
		`\b(?:duplicates?|whitespace|html|markup|boilerplate|ads|temporary|temp|cached?|memory)\b`)
	isOnlyPossible = regexp.MustCompile(`(?i)\b(?:can|cannot|could|must|should|to) be\b`)
)

// fromSideEffects finds what a tool does besides its main action, in the later sentences that say it of the tool itself.
func (r *analysis) fromSideEffects(soFar finding) finding {
	var result finding
	for i, s := range r.prose {
		var found finding
		if at := addedVerb(s); at >= 0 && i > 0 {
			a := actionAt(s, at)
			f := r.judgeSentence(s, at)
			// In "Exports it. This starts an export job" the second sentence only tells how.
			tellsHow := f.sense == controlling && soFar.lemma != "" && says(a.object, soFar.lemma)
			if isSideEffect(f, a) && !tellsHow {
				found = f
			}
		}
		if i > 0 || !says(s.words, "that", "which", "when") {
			found = worst(found, fromPassive(s, soFar))
		}
		if found.found() && (soFar.category() != Read || !shapesTheReply.MatchString(s.text())) {
			result = worst(result, found)
		}
	}
	return result
}

// fromPassive reads a change that is told without its doer, if the sentence ties it to this call.
func fromPassive(s phrase, soFar finding) finding {
	text := s.text()
	match := passiveEffect.FindStringSubmatchIndex(text)
	if match == nil {
		return finding{}
	}
	before := strings.Replace(text[:match[1]], "not exist", "", 1)
	if unlessOrNot.MatchString(before) || isOnlyPossible.MatchString(before) {
		return finding{}
	}
	isLoss := match[2] >= 0
	switch soFar.category() {
	case Read:
		dequeues := isLoss && says(s.words, "queue")
		if !dequeues && !followsTheCall.MatchString(text) {
			return finding{}
		}
	case Write:
		isFinal := says(s.words, "deleted", "erased", "destroyed", "purged", "wiped", "permanently")
		if !isLoss || !isFinal || soFar.sense == creating || soFar.effect == trashes || classOf(s.words)&subordinator != 0 {
			return finding{}
		}
	default:
		return finding{}
	}
	if isLoss {
		return finding{effect: deletesData, evidence: excerpt(text)}
	}
	return finding{effect: changesData, evidence: excerpt(text)}
}

// addedVerb finds the verb in "It also marks them", "Note that this will restart it" or "If there is none, creates one", or returns -1.
func addedVerb(s phrase) int {
	for i, w := range s.words {
		if w.sense <= querying || w.aside || w.foreign || w.form > thirdForm || !isProseVerb(s, i) || isNegated(s, i) {
			continue
		}
		lead := i
		for lead > 0 && (isAdverb(s.words[lead-1]) || says(s.words[lead-1:lead], "also", "then", "will", "may")) {
			lead--
		}
		helpers := s.words[lead:i]
		if w.form == baseForm && !says(helpers, "will", "may") {
			continue
		}
		opensClause := lead == 0 || s.words[lead].gap == ':' || s.words[lead].gap == ',' && s.words[0].is(subordinator|preposition)
		if opensClause && (len(helpers) > 0 || takesObject(s, i)) || endsWithSelf(s.words[:lead]) {
			return i
		}
	}
	return -1
}

// endsWithSelf reports whether the words end in "it", "this", "this call" or the like, as the subject of a main clause.
func endsWithSelf(words []word) bool {
	n := len(words)
	if n > 1 && words[n-2].text == "this" && says(words[n-1:], "tool", "call", "operation", "action", "command", "function", "endpoint") {
		n--
	}
	if n == 0 || words[n-1].text != "it" && words[n-1].text != "this" {
		return false
	}
	return n == 1 || words[n-1].gap != 0 || says(words[n-2:n-1], "that", "calling", "running")
}

// isSideEffect leaves out verbs that often only describe the answer, as in "creates a summary".
func isSideEffect(f finding, a action) bool {
	switch f.category() {
	case Write:
		// "This tool creates..." mostly says again what the first sentence said.
		isExtra := says(a.words[:a.at], "also", "then", "will", "automatically", "if", "note", "warning", "effect") || a.verbIs("mark")
		return isExtra && !a.head().is(information|computed) && a.verbIs("mark", "save", "store", "write", "create", "update", "send",
			"record", "move", "archive", "modify", "insert", "upload", "publish", "post", "notify", "email", "acknowledge", "register",
			"persist", "increment", "lock", "close", "assign", "change", "rename", "commit", "push", "subscribe", "rotate")
	case Execute:
		return f.effect == runsCode ||
			f.effect == controlsJobs && a.verbIs("restart", "reboot", "deploy", "redeploy", "install", "start", "launch", "stop") ||
			a.verbIs("trigger", "run") && (classOf(a.object)&job != 0 ||
				says(a.rest[:min(len(a.rest), 2)], "redeploy", "restart", "rebuild"))
	case Destructive:
		return !a.verbIs("truncate", "strip", "clean", "eliminate", "overwrite", "reset", "end", "expire")
	}
	return f.effect == movesMoney
}
