package risk

import "slices"

// fromName reads the name. Where several of its words could be the verb, the
// description's finding picks among them.
func (r *analysis) fromName(described finding) finding {
	// "can_delete" asks about an action, if the description agrees that it only asks.
	if described.category() == Read && len(r.name.words) > 1 &&
		says(r.name.words[:1], "can", "is", "has", "should", "preview", "simulate", "estimate") {
		return finding{effect: retrieves, evidence: excerpt(r.name.source)}
	}
	// In "post_search" the first word is only the HTTP method.
	if at := r.name.pair("post", "search", "query", "list", "find", "lookup", "filter"); at >= 0 && described.category() == Read {
		return r.judgeName(phrase{r.name.source, r.name.words[at+1:]}, described)
	}
	return r.judgeName(r.name, described)
}

func (r *analysis) judgeName(name phrase, described finding) finding {
	var best finding
	bestScore := 0
	bestAt := 0
	for i, w := range name.words {
		if !mayBeNameVerb(name, i) || belongsToObject(name, i, best, bestAt) {
			continue
		}
		f := r.judge(nameAction(name, i))
		if !f.found() || w.nouny && (best.found() || described.found() && described.category() != f.category()) {
			continue
		}
		if i > 0 && name.words[i-1].is(conjunction) && best.found() {
			f.firm = f.firm || best.firm
			best = worst(best, f)
			bestScore++
			continue
		}
		last := i == len(name.words)-1
		// A plain verb owns what follows it: "get_refund", "delete_search".
		if best.found() && !name.words[bestAt].vague && ownsLaterVerb(best, f, described, w, last) {
			continue
		}
		score := nameVerbScore(w, f, described, last)
		if score > bestScore || !w.vague && last && f.outranks(best) && described.category() != Read {
			best = f
			bestScore = score
			bestAt = i
		}
	}
	if best.found() {
		best.evidence = excerpt(name.source)
	}
	return best
}

func mayBeNameVerb(name phrase, i int) bool {
	w := name.words[i]
	if w.sense == notAVerb || w.form != baseForm && (w.vague || w.form == gerundForm || i > 0) {
		return false
	}
	return !isNoun(name, i)
}

// belongsToObject reports whether a word only follows a preposition or a negation, as in "list_files_to_delete".
func belongsToObject(name phrase, i int, best finding, bestAt int) bool {
	if i > 0 && name.words[i-1].is(preposition|negation) && (best.found() || says(name.words[:i], "how")) {
		return true
	}
	return name.words[i].vague && best.found() && classOf(name.words[bestAt:i])&preposition != 0 && !name.words[i-1].is(conjunction)
}

// ownsLaterVerb reports whether the later word w, whose finding is f, is only the object of the earlier verb.
func ownsLaterVerb(earlier, f, described finding, w word, last bool) bool {
	reads := earlier.category() == Read
	echoed := w.lemma == described.lemma
	return earlier.lemma == "get" ||
		!echoed && (!reads || !last || w.vague) ||
		!reads && !f.outranks(earlier) && earlier.sense != managing
}

// nameVerbScore rates how likely a word is to be the verb of a name.
func nameVerbScore(w word, f, described finding, last bool) int {
	score := 1
	// "list_delete" deletes a list, but "list_delete_jobs" lists.
	if !w.vague || f.firm && last {
		score += 3
	} else if f.firm || w.lemma == "list" && last {
		score += 2
	}
	if described.found() && f.category() == described.category() {
		score += 2
	}
	if w.lemma == described.lemma {
		score += 3
	}
	return score
}

// fromOpening reads the first sentence that says what the tool does, and
// returns the sentences that follow it.
func (r *analysis) fromOpening() (finding, []phrase) {
	const furthest = 4
	for i, s := range r.prose[:min(len(r.prose), furthest)] {
		at := openingVerb(s)
		embedded := at < 0
		if embedded {
			if startsWithUnknownVerb(s) {
				return finding{}, r.prose[i+1:]
			}
			at = embeddedVerb(s)
		}
		// Any tool returns something, so "Returns the id" says little after the start.
		if at < 0 || i > 0 && says(s.words[at:at+1], "return", "provide") && len(r.prose[0].words) > 3 {
			continue
		}
		if f := r.judgeSentence(s, at); f.found() {
			f.firm = f.firm && !embedded && (i == 0 || len(r.prose[0].words) <= 4)
			return f, r.prose[i+1:]
		}
	}
	return finding{}, r.prose
}

// judgeSentence returns the most severe of the verb at first and those joined to it.
func (r *analysis) judgeSentence(s phrase, first int) finding {
	// In "start sending payments" the second verb is the action.
	if next := first + 1; next < len(s.words) && says(s.words[first:next], "start", "begin") && s.words[next].form == gerundForm &&
		(s.words[next].sense == sending || s.words[next].sense == creating && !s.words[next].nouny) {
		first = next
	}
	result := r.judge(actionAt(s, first))
	joined := joinedVerbs(s, first, r.name)
	for _, at := range joined {
		f := r.judge(actionAt(s, at))
		// "Set or remove" is one switch, which the same tool turns back.
		if len(joined) == 1 && f.sense == removing && f.effect == deletesData && says(s.words[first:first+1], "set", "assign") {
			f.effect = detaches
		}
		// What a query or a program may do is part of running it.
		if f.outranks(result) && (result.effect != runsQuery && result.effect != runsCode || f.effect == movesMoney) {
			result = f
			result.firm = true
		}
	}
	return result
}

// fromLaterSentences finds what a description admits after its opening.
func (r *analysis) fromLaterSentences(later []phrase, soFar finding) finding {
	var result finding
	for _, s := range later {
		at := ownVerb(s)
		if at < 0 {
			continue
		}
		f := r.judgeSentence(s, at)
		switch {
		case !f.firm && f.effect != movesMoney:
		case f.effect == movesMoney, f.effect == runsCode,
			f.effect == deletesData && (f.sense == deleting && f.lemma != "truncate" || says(s.words, "permanently")),
			f.category() == Write && (soFar.sense != retrieving || !soFar.firm) &&
				slices.Contains([]string{"save", "write", "send", "upload", "update", "mark", "ingest", "persist", "modify", "insert",
					"store"}, f.lemma):
			result = worst(result, f)
		}
	}
	return result
}

// fromInputs finds parameters that hand the caller more than the prose admits.
func (r *analysis) fromInputs(soFar finding) finding {
	for _, in := range r.inputs {
		runs := says(in.about.words, "execute", "run", "executed", "eval")
		switch {
		case in.takesCode() && (runs && soFar.category() == Read || !soFar.found()) && soFar.sense != computing:
			return finding{effect: runsCode, evidence: in.quote()}
		case in.takesWritableQuery() && (runs || !soFar.found()) && soFar.sense != computing && !r.claimsReadOnly() &&
			!r.openingSays("explain", "validate", "estimate") && soFar.category() != Write:
			return finding{effect: runsQuery, evidence: in.quote()}
		}
	}
	return finding{}
}

// fromNouns reads a definition with no verb in a verb's place, such as
// "weather: Forecast for a city" or "code_runner".
func (r *analysis) fromNouns() finding {
	texts := append([]phrase{r.name}, r.prose[:min(len(r.prose), 1)]...)
	var result finding
	for n, s := range texts {
		if n > 0 && startsWithUnknownVerb(s) {
			if result.category() == Read {
				return finding{}
			}
			break
		}
		for i, w := range s.words {
			var f finding
			switch {
			case w.sense != notAVerb && (!w.vague && w.form != thirdForm || w.form == nounForm || w.sense <= querying) && !isNegated(s, i):
				f = r.judge(actionAt(s, i))
			case w.is(information) && (w.lemma != "data" || n > 0):
				f = finding{effect: namesInformation, evidence: s.quote(i, i+1)}
			}
			f.firm = false
			result = worst(result, f)
		}
	}
	return result
}

// fromInterpreter reads a name that is only a place to run things: "python_repl".
func (r *analysis) fromInterpreter() finding {
	lastWord := r.name.words[max(len(r.name.words)-1, 0):]
	if says(lastWord, "repl", "terminal", "cli", "command", "cmd", "powershell", "script", "kubectl", "shell", "bash", "ssh") {
		return finding{effect: runsCode, evidence: excerpt(r.name.source)}
	}
	return finding{}
}

// fromAdmissions finds a loss that a tool which writes owns up to in passing:
// "(overwrites the sheet)", "old rows will be deleted".
func (r *analysis) fromAdmissions() finding {
	for _, s := range r.prose {
		for i, w := range s.words {
			one := s.words[i : i+1]
			lost := says(one, "overwrite", "overwritten") && !r.writesFile() && !says(s.words[max(0, i-1):i], "only") ||
				says(one, "deleted", "erased", "destroyed", "lost", "wiped", "discarded") &&
					says(s.words[max(0, i-3):i], "will", "permanently") &&
					!says(s.words[i:], "after") ||
				w.aside && (w.sense == deleting || w.text == "remove") && isJoined(s, i)
			if lost && !isNegated(s, i) {
				return finding{effect: deletesData, evidence: s.around(i)}
			}
		}
	}
	return finding{}
}
