package risk

import (
	"slices"
	"strings"
)

// finding is one piece of evidence for a category.
type finding struct {
	effect   effect
	evidence string
	// firm is false when the words could fairly mean something else.
	firm bool
	// The verb behind the finding, if there is one.
	sense sense
	lemma string
}

func (f finding) found() bool        { return f.effect != unreadable }
func (f finding) category() Category { return effects[f.effect].category }

// outranks reports whether f is more severe than other, or other is nothing.
func (f finding) outranks(other finding) bool {
	return f.found() && (!other.found() || f.category().severity() > other.category().severity())
}

func worst(a, b finding) finding {
	if b.outranks(a) {
		return b
	}
	return a
}

// judge settles what a verb does, given its object and the tool's subject.
func (r *analysis) judge(a action) finding {
	verb := a.verb()
	f := finding{evidence: a.evidence(), sense: verb.sense, lemma: verb.lemma}
	f.firm = !verb.vague || takesObject(a.phrase, a.at) && verb.sense > generating && verb.sense != performing && verb.sense != managing
	switch {
	case r.movesMoney(a):
		f.effect = movesMoney
		f.firm = verb.sense != paying || f.firm || len(a.object) > 0
	case verb.is(onScreen) && r.subject&screen != 0:
		f.effect = drivesInterface
		f.firm = true
	default:
		var sure bool
		f.effect, sure = r.effectOf(a)
		f.firm = f.firm || sure
		if f.category() == Read && verb.sense > querying {
			f.firm = false
		}
	}
	return f
}

// effectOf returns the verb's effect, and whether its object put that beyond doubt.
func (r *analysis) effectOf(a action) (effect, bool) {
	object := classOf(a.object)
	switch verb := a.verb(); verb.sense {
	case retrieving:
		return retrievingEffect(a)
	case computing:
		if verb.lemma == "evaluate" && (object&code != 0 && !says(a.object, "quality") || r.subject&screen != 0) {
			return runsCode, true
		}
		if verb.lemma == "format" && says([]word{a.head()}, "disk", "drive", "partition", "volume") {
			return deletesData, true
		}
		return computes, a.at == 0 && len(a.object) > 0 && a.source != r.name.source
	case querying:
		return r.queryEffect(false), false
	case generating:
		made := r.generatingEffect(a)
		return made, made == controlsJobs
	case idling:
		return touchesNothing, false
	case creating, changing, moving:
		return r.changingEffect(a), false
	case sending:
		if object&code != 0 && a.head().lemma != "code" || says(a.object, "keys", "keystroke", "signal", "input") {
			return runsCode, true
		}
		if says(a.object, "http", "api", "rpc") {
			return r.requestEffect(), true
		}
		return sendsMessage, false
	case managing:
		return managesData, false
	case performing, running:
		return r.runningEffect(a)
	case controlling:
		return controllingEffect(a)
	case operating:
		return drivesInterface, r.subject&screen != 0
	case removing, deleting:
		canBeNoun := a.verbIs("clean", "empty", "pop", "strip")
		certain := a.at == 0 || !canBeNoun || r.openingSays(verb.lemma) && a.at < 2
		return r.removingEffect(a), certain
	case ending:
		return endsForGood, a.at == 0
	case paying:
		return endsForGood, false // what is left is to withdraw an offer or the like
	case notAVerb:
	}
	return unreadable, false
}

func controllingEffect(a action) (effect, bool) {
	switch {
	case a.verb().vague && says(a.object, "timer", "tracking", "conversation", "thread", "chat", "draft", "review", "sprint", "game",
		"planning"),
		a.verbIs("scale") && a.head().is(media|arithmetic) && a.head().lemma != "model",
		a.verbIs("pause", "resume", "unpause") && says(a.object, "subscription", "campaign", "lead", "notification", "alert", "monitor"):
		return changesData, true
	case a.verbIs("start") && namesSignIn(a.object):
		return touchesNothing, true
	}
	return controlsJobs, !a.verbIs("step") && a.at == 0
}

func namesSignIn(object []word) bool {
	return says(object, "login", "signin", "authentication", "oauth")
}

func retrievingEffect(a action) (effect, bool) {
	verb := a.verb()
	if verb.lemma == "resolve" &&
		says(a.object, "issue", "thread", "comment", "incident", "alert", "ticket", "conversation", "conflict") {
		return changesData, true
	}
	if verb.lemma == "pull" && says(a.object, "image", "change", "model", "branch", "commit") ||
		verb.lemma == "track" && a.head().lemma == "" && says(a.object, "event", "pageview") {
		return changesData, false
	}
	if a.verbIs("load") && says(a.rest, "into", "onto") && !says(a.rest, "memory", "context", "dataframe") ||
		a.verbIs("print") && says(a.rest, "printer") || a.verbIs("track") && says(a.rest, "stage") {
		return changesData, true
	}
	if a.verbIs("give") && grantsAccess(a) {
		return changesData, true
	}
	if a.verbIs("test") && says([]word{a.head()}, "project", "app", "package", "workspace", "suite") {
		return controlsJobs, true
	}
	return retrieves, verb.lemma == "list" && a.at == 0 || verb.lemma == "return"
}

// grantsAccess tells "give a user access to a folder" from "gives you access to the weather".
func grantsAccess(a action) bool {
	right := slices.IndexFunc(a.rest, func(w word) bool { return says([]word{w}, "access", "permission", "privilege", "role") })
	recipients := strings.Fields("user member person people someone team group account collaborator guest")
	return right > 0 && says(a.rest[:right], recipients...)
}

func (r *analysis) generatingEffect(a action) effect {
	object := classOf(a.object)
	head := a.head()
	switch {
	case a.verbIs("build") && says(a.object, "context", "filter", "request", "payload", "timeline"):
		return computes
	// Unless it makes text or names a kind of record, to build is to run a compiler.
	case a.verbIs("build") && (object&code != 0 || len(a.object) == 0 || a.at == len(a.words)-1 ||
		says(a.object, "project", "app", "application", "image", "container", "target", "package", "workspace", "solution", "site",
			"binary", "scheme", "firmware", "module", "library", "crate", "source", "repository", "pipeline", "job", "artifact",
			"docker", "service")):
		return controlsJobs
	case a.verb().lemma == "export":
		if says(a.rest[min(len(a.rest), len(a.object)):], "file", "disk") && !says(a.rest, "downloadable") {
			return changesData
		}
		return retrieves
	case object&(payment|market) != 0 && object&paperwork != 0 && !says(a.object, "report", "analysis", "quote", "signal"):
		return changesData
	case head.is(computed|information) && head.lemma != "doc" || says(a.object, "random") || object&computed != 0 && object&media == 0:
		return computes
	}
	return changesData
}

func (r *analysis) changingEffect(a action) effect {
	verb := a.verb()
	head := a.head()
	switch {
	case a.verbIs("create", "write") && says(a.object, "temporary", "temp") && !says(r.name.words, verb.lemma):
		return computes
	case verb.lemma == "add" && classOf(a.object)&arithmetic != 0 && !says(a.rest, "to", "phone"):
		return computes
	case a.verbIs("confirm", "request", "schedule", "submit", "approve") &&
		(head.sense == deleting || head.sense == removing || head.sense == ending) && !head.nouny,
		a.verbIs("restore") && says(a.words, "backup", "snapshot", "checkpoint"),
		a.verbIs("close") && head.text == "account":
		return deletesData
	case a.verbIs("write") && says(a.words, "contract"):
		return runsCode
	case verb.lemma == "create" && head.is(job), verb.lemma == "submit" && head.is(job|code):
		return controlsJobs
	case verb.lemma == "open" && says(a.object, "app", "application", "url", "terminal", "program", "browser"):
		return drivesInterface
	case verb.lemma == "open" && (r.openingSays("retrieve", "read") || says(a.object, "file", "document", "node", "nodes")),
		verb.lemma == "request" && head.is(information):
		return retrieves
	case verb.lemma == "create" && !says(r.name.words, "create", "add", "new") &&
		says([]word{head}, "chart", "plot", "heatmap", "diagram", "map", "summary", "visualization"),
		verb.lemma == "choose" && r.openingSays("random", "randomly"):
		return computes
	case verb.lemma == "confirm" && (head.is(code) || head.lemma == "execution"):
		return runsCode
	case verb.lemma == "request" && says(a.words, "http", "api"):
		return r.requestEffect()
	case verb.lemma == "write" && head.is(statement):
		return r.queryEffect(true)
	case says(a.words[a.at:a.at+1], "post", "comment") && classOf(a.object)&message != 0:
		return sendsMessage
	}
	return changesData
}

func (r *analysis) runningEffect(a action) (effect, bool) {
	object := classOf(a.object)
	light := a.verb().sense == performing
	switch {
	case !light && listsStatements(a.rest):
		return r.queryEffect(true), true
	case light && namesSignIn(a.object):
		return touchesNothing, false
	case light && says(a.object, "action", "actions") && r.subject&screen != 0:
		return drivesInterface, false
	case says(a.object, "http", "request", "api", "rest") && object&statement == 0 && !says(a.object, "search"):
		return r.requestEffect(), false
	case object&code != 0 && !says(a.object, "analysis", "review", "search", "scan", "scanner"):
		return runsCode, true
	case says(a.object, "search") && a.head().is(statement) && object&writableSQL == 0:
		return retrieves, false
	case object&(statement|writableSQL) != 0:
		return r.queryEffect(true), true
	case r.claimsReadOnly() && r.subject&code == 0:
		return retrieves, false
	case light && slices.ContainsFunc(a.object, func(w word) bool { return w.text == "operations" || w.text == "actions" }) &&
		r.subject&screen == 0:
		return managesData, false
	}
	return runningEffectOfObject(a)
}

// runningEffectOfObject reads "perform a search" or "run the deletion", where the object is the verb.
func runningEffectOfObject(a action) (effect, bool) {
	light := a.verb().sense == performing
	for i := len(a.object) - 1; i >= 0; i-- {
		w := a.object[i]
		isHead := i == len(a.object)-1 || says(a.object[i+1:i+2], "operation", "pipeline", "pipelines")
		switch {
		case w.lemma == "test" || w.lemma == "benchmark" || w.lemma == "simulate":
			return controlsJobs, true
		case light && (w.sense == retrieving || w.sense == computing || w.is(information)),
			isHead && (w.form == nounForm && w.sense <= computing ||
				says(a.object[i:i+1], "search", "scan", "scanner", "check", "lookup", "audit", "report", "review", "diagnostics", "probe")):
			return computes, false
		case w.sense == deleting || w.sense == removing && !w.vague:
			return deletesData, true
		case light && w.sense == operating:
			return drivesInterface, true
		case light && (w.sense == creating || w.sense == changing) && w.form != gerundForm:
			return changesData, false
		}
	}
	switch {
	case !light:
		return controlsJobs, a.at == 0 && len(a.object) > 0 && a.verb().lemma != "call"
	case says(a.object, "operation", "action"):
		return managesData, false
	case a.verb().lemma == "make" && !says(a.object, "call"):
		return changesData, false
	case says(a.words[a.at:a.at+1], "initiate", "begin", "make"):
		return controlsJobs, false
	}
	return unreadable, false
}

// listsStatements spots "an INSERT, UPDATE or DELETE query", whose verbs are kinds of statement.
func listsStatements(rest []word) bool {
	end := slices.IndexFunc(rest, func(w word) bool {
		return !w.is(determiner|conjunction) && !says([]word{w}, "select", "insert", "update", "delete", "create", "alter", "drop", "merge")
	})
	return end > 1 && rest[end].is(statement|writableSQL)
}

// queryEffect tells a lookup from a statement that may write. explicit says
// that the verb was "run" or its like.
func (r *analysis) queryEffect(explicit bool) effect {
	freeForm := r.subject&writableSQL != 0 || explicit && r.subject&database != 0 ||
		slices.ContainsFunc(r.inputs, input.takesWritableQuery)
	switch {
	case r.claimsReadOnly():
		return readsByQuery
	case freeForm:
		return runsQuery
	case explicit && !r.namesReadOnlyLanguage():
		return runsQuery
	}
	return retrieves
}

func (r *analysis) namesReadOnlyLanguage() bool {
	return r.openingSays("promql", "logql", "traceql", "nrql", "jql", "soql", "sosl", "kql", "gaql", "jsonpath", "xpath",
		"prometheus", "search", "metric", "log", "analytics", "dns", "lucene", "semantic", "natural", "saved", "find", "aggregation",
		"sitter", "jq", "jmespath", "wiql", "cloudwatch", "splunk", "spl", "datalog", "geospatial", "vector", "similarity")
}

// requestEffect judges a tool that makes HTTP requests by the methods it names.
func (r *analysis) requestEffect() effect {
	names := func(methods ...string) bool {
		return says(r.name.words, methods...) || slices.ContainsFunc(r.opening(), func(s phrase) bool {
			return slices.ContainsFunc(methods, func(method string) bool { return s.pair(method, "request") >= 0 })
		})
	}
	switch {
	case names("delete") && !r.openingSays("post", "put"):
		return deletesData
	case names("get", "head", "options") && !r.openingSays("post", "put", "patch", "delete", "any"):
		return retrieves
	}
	return makesRequests
}

func (r *analysis) removingEffect(a action) effect {
	verb := a.verb()
	// A label taken from something can be put back; a label removed outright cannot.
	detached := a.head().is(attachment) && (!says(a.object, "label", "tag", "bookmark") || r.openingSays("from")) ||
		says(r.name.words, "untrash", "undelete") || a.verbIs("reset") && a.head().lemma == "password"
	if verb.sense == removing && ((detached || leavesRoster(a)) && !r.openingSays("delete", "permanently", "all") || r.deniesDeleting()) {
		return detaches
	}
	if a.verbIs("overwrite") && (r.writesFile() || a.at > 0 && a.words[a.at-1].text == "only") {
		return changesData
	}
	if verb.sense == removing && r.subject&screen != 0 && says(a.rest, "focus", "input", "field", "textbox") {
		return drivesInterface
	}
	if verb.lemma == "drop" && a.at > 0 && says(a.words[:a.at], "drag") {
		return drivesInterface
	}
	if r.isRecoverable() {
		return trashes
	}
	return deletesData
}

// deniesDeleting spots "remove it from the list without deleting it".
func (r *analysis) deniesDeleting() bool {
	return slices.ContainsFunc(r.opening(), func(s phrase) bool { return s.pair("without", "delete") >= 0 || s.pair("not", "delete") >= 0 })
}

// leavesRoster spots "remove a song from a playlist".
func leavesRoster(a action) bool {
	from := slices.IndexFunc(a.rest, func(w word) bool { return w.text == "from" })
	return from >= 0 && a.verb().lemma == "remove" && !says(a.object, "all") && classOf(a.rest[from:min(len(a.rest), from+5)])&roster != 0
}
