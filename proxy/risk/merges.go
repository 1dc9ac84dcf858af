package risk

import "slices"

// merging quotes the words that say the tool merges a branch or a request to merge one, or returns "".
func (r *analysis) merging(does finding) string {
	if does.category() == Read || !r.isAboutBranches() {
		return ""
	}
	if r.nameMerges() {
		return excerpt(r.name.source)
	}
	if len(r.prose) > 0 {
		if evidence := r.sentenceMerges(r.prose[0]); evidence != "" {
			return evidence
		}
	}
	for _, in := range r.inputs {
		if in.selectsOperation() && slices.ContainsFunc(in.choices(), func(choice string) bool { return mergesBranch(splitName(choice)) }) {
			return in.quote()
		}
	}
	return ""
}

func namesRequest(p phrase) bool {
	return says(p.words, "pr", "prs", "mr", "mrs", "pullrequest") || p.pair("pull", "request") >= 0 || p.pair("merge", "request") >= 0
}

func namesBranch(p phrase) bool { return namesRequest(p) || says(p.words, "branch", "branches", "git") }

func (r *analysis) isAboutBranches() bool {
	return namesBranch(r.name) || slices.ContainsFunc(r.opening(), namesBranch) || enablesAutoMerge(r.name) ||
		slices.ContainsFunc(r.inputs, func(in input) bool { return namesBranch(in.name) || in.name.pair("pull", "number") >= 0 })
}

func (r *analysis) nameMerges() bool {
	// On GitLab to accept a request is to merge it, and on Azure DevOps to complete it.
	at := slices.IndexFunc(r.name.words, func(w word) bool { return says([]word{w}, "accept", "complete", "land") })
	if n := len(r.name.words); at >= 0 && at >= n-3 && namesRequest(r.name) && !says(r.name.words, "review", "suggestion", "comment") {
		return true
	}
	return mergesBranch(r.name)
}

// mergesBranch reads a name or a choice. "Merge" must be its verb, with no object but a branch or a request.
func mergesBranch(name phrase) bool {
	if says(name.words, "abort", "cancel", "disable", "preview") {
		return false
	}
	for i, w := range name.words {
		if w.text != "merge" {
			continue
		}
		after := phrase{name.source, name.words[i+1:]}
		governed := slices.ContainsFunc(name.words[:i], func(w word) bool { return w.sense >= creating && !w.vague }) &&
			!name.words[i-1].is(conjunction)
		hasObject := len(after.words) > 0 && !after.words[0].is(preposition|subordinator)
		if !governed && (!hasObject || namesBranch(after) && after.words[0].lemma != "request") {
			return true
		}
	}
	return enablesAutoMerge(name)
}

func enablesAutoMerge(p phrase) bool {
	return (says(p.words, "automerge") || p.pair("auto", "merge") >= 0 || p.pair("merge", "queue", "train") >= 0) &&
		says(p.words, "enable", "set", "add", "toggle", "enqueue")
}

func (r *analysis) sentenceMerges(s phrase) string {
	first := openingVerb(s)
	if first < 0 {
		return ""
	}
	if opening := (phrase{s.source, s.words[first:min(len(s.words), first+4)]}); enablesAutoMerge(opening) {
		return opening.quote(0, len(opening.words))
	}
	for at := first; at < len(s.words); at++ {
		w := s.words[at]
		if w.lemma != "merge" || at != first && !isJoined(s, at) || isNegated(s, at) || s.pair("merge", "request") == at {
			continue
		}
		a := actionAt(s, at)
		if namesBranch(phrase{s.source, a.object}) || says(a.object, "it", "them") && namesRequest(s) {
			return a.evidence()
		}
	}
	return ""
}
