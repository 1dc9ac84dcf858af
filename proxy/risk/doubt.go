package risk

import "slices"

// isDoubtful reports whether a conclusion rests on the kinds of evidence that most often mislead.
func (r *analysis) isDoubtful(c conclusion, hints Annotations) bool {
	if c.category() == Read && hints.ReadOnlyHint != nil && *hints.ReadOnlyHint {
		return false
	}
	if c.disputed {
		return true
	}
	switch c.category() {
	case Read:
		return r.mayChangeSomething(c)
	case Write:
		return r.mayBeMoreThanAWrite(c) || !c.firm && c.support == "" && len(r.prose) > 0 ||
			!c.firm && c.sense == generating
	case Execute:
		return r.mayRunNothing(c)
	case Destructive:
		return c.sense == removing && r.openingSays("from") && !r.openingSays("permanently")
	case Financial:
		return !c.firm || r.openingSays("draft", "checkout", "simulate") && c.sense == creating
	case Other:
	}
	return !c.firm
}

// mayChangeSomething spots a read whose verb as often changes or runs something.
func (r *analysis) mayChangeSomething(c conclusion) bool {
	twoFaced := []string{"load", "select", "track", "print", "pull", "capture", "receive", "give", "optimize", "transform", "refine",
		"plan", "download", "draw", "prepare", "simulate"}
	plainlyReads := says(r.name.words, "get", "list", "search", "read", "fetch", "find", "query", "screenshot", "snapshot")
	return !plainlyReads && slices.Contains(twoFaced, c.lemma) ||
		!plainlyReads && c.effect == namesInformation && len(r.prose) == 0 ||
		c.effect != readsByQuery && len(r.prose) > 0 && says(r.prose[0].words[:1], "trigger", "run", "execute", "start")
}

// mayRunNothing spots a verb such as "start" or "run" whose object is not known to be a program or a job.
func (r *analysis) mayRunNothing(c conclusion) bool {
	if c.effect == runsQuery {
		return r.subject&(writableSQL|database) == 0
	}
	isMachine := r.subject&(job|code|screen|database) != 0 ||
		r.openingSays("app", "application", "server", "service", "container", "instance", "machine", "workflow", "pipeline", "cluster")
	return c.effect == controlsJobs && (!c.firm || !isMachine || r.openingSays("provision", "install", "crawl", "export", "scan"))
}

// mayBeMoreThanAWrite spots a change to something that involves money, or that may not be reversible.
func (r *analysis) mayBeMoreThanAWrite(c conclusion) bool {
	mentionsLoss := slices.ContainsFunc(r.prose, func(s phrase) bool {
		at := slices.IndexFunc(s.words, func(w word) bool { return says([]word{w}, "deleted", "removed", "lost", "redact") })
		return at >= 0 && !isNegated(s, at)
	})
	return mentionsLoss || c.effect == managesData || r.subject&screen != 0 || r.openingSays("shutdown", "reboot", "deploy") ||
		says(r.name.words, "invoice", "payment", "bill", "billing", "renewal", "transaction", "order", "loan") && c.lemma != "update" ||
		says(r.name.words, "deactivate", "replace", "revert", "restore", "rotate", "regenerate", "apply", "sync", "delete")
}
