package risk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// manyParameters is where a call becomes hard to check by eye.
const manyParameters = 10

// signals returns the signals that follow from what the tool does and takes.
func (r *analysis) signals(does finding) []Signal {
	var all []Signal
	add := func(name, evidence string) {
		if evidence != "" {
			all = append(all, Signal{name, evidence})
		}
	}
	when := func(holds bool, evidence string) string {
		if holds {
			return evidence
		}
		return ""
	}
	reads := does.category() == Read
	acts := does.category().severity() >= Write.severity()
	url := cmp.Or(r.inputThat(input.takesURL), when(len(r.inputs) == 0, r.openingAt(givenURLAt)))

	add(SignalBulk, when(acts, r.bulk()))
	add(SignalAdmin, r.openingAt(func(p phrase) int { return adminAt(p, acts) }))
	add(SignalCredentials, cmp.Or(r.openingAt(secretAt), r.inputThat(input.takesSecret)))
	add(SignalCode, cmp.Or(r.inputThat(input.takesCode), when(does.effect == runsCode, does.evidence)))
	add(SignalQuery, cmp.Or(r.inputThat(input.takesQuery), when(does.effect == runsQuery || does.effect == readsByQuery, does.evidence)))
	add(SignalURL, url)
	add(SignalPath, r.inputThat(input.takesPath))
	add(SignalHTML, r.inputThat(input.takesHTML))
	add(SignalOutsideContent, cmp.Or(
		when(reads, cmp.Or(r.openingAt(func(p phrase) int { return p.find(outside) }), url)),
		when(does.effect == makesRequests || does.effect == drivesInterface && url != "", does.evidence)))
	add(
		SignalPrivateData,
		when(reads && does.effect != computes || does.effect == runsQuery, cmp.Or(r.openingAt(privateAt), r.openingAt(secretAt))),
	)
	add(SignalSendsData, cmp.Or(
		when(does.effect == sendsMessage || does.effect == makesRequests, does.evidence),
		when(does.category() == Write, r.openingAt(outboundAt)),
		when(acts, r.inputThat(input.takesRecipient))))
	add(SignalManyParameters, when(r.parameterCount > manyParameters, fmt.Sprintf("%d parameters", r.parameterCount)))
	add(SignalDeprecated, r.deprecation())
	add(SignalReturnsSecrets, r.returnedSecrets(does))
	add(SignalMerges, r.merging(does))
	add(SignalBrowserAction, r.browsing(does))
	return all
}

func (r *analysis) inputThat(test func(input) bool) string {
	if at := slices.IndexFunc(r.inputs, test); at >= 0 {
		return r.inputs[at].quote()
	}
	return ""
}

// openingAt quotes what find points to in the first sentence or the name.
func (r *analysis) openingAt(find func(phrase) int) string {
	if len(r.prose) > 0 {
		if at := find(r.prose[0]); at >= 0 {
			return r.prose[0].around(at)
		}
	}
	if find(r.name) >= 0 {
		return excerpt(r.name.source)
	}
	return ""
}

func (r *analysis) bulk() string {
	return cmp.Or(r.openingAt(bulkAt), r.inputThat(func(in input) bool {
		return strings.HasPrefix(in.Type, "array") && len(in.name.words) > 0 && says(in.name.words[len(in.name.words)-1:], "ids") &&
			in.Required ||
			in.Type == "boolean" && says(in.name.words, "recursive", "all", "cascade") && len(in.name.words) <= 2
	}))
}

func bulkAt(p phrase) int {
	for i, w := range p.words {
		afterVerb := i > 0 && (p.words[i-1].sense > querying || p.words[i-1].is(conjunction))
		if says(p.words[i:i+1], "bulk", "batch", "mass", "recursively", "recursive", "everything", "purge", "truncate", "wipe") ||
			(afterVerb || w.foreign) && says(p.words[i:i+1], "all", "every", "multiple", "many", "several") ||
			w.text == "entire" || p.pair("or", "more") == i {
			if !isNegated(p, i) {
				return i
			}
		}
	}
	return -1
}

func adminAt(p phrase, acts bool) int {
	if at := p.find(privileged); at >= 0 && (acts || strings.HasPrefix(p.words[at].text, "admin") || p.words[at].text == "sudo") {
		return at
	}
	if !acts {
		return -1
	}
	for i := range p.words {
		one := p.words[i : i+1]
		manages := says(p.words[max(0, i-3):i], "create", "delete", "deactivate", "suspend", "ban", "assign", "revoke", "grant", "remove")
		if says(one, "root") && says(p.words[max(0, i-1):i], "as") ||
			manages && says(one, "role", "roles", "user", "tenant", "organization") && endsObject(p, i) {
			return i
		}
	}
	return -1
}

func endsObject(p phrase, at int) bool {
	return at+1 == len(p.words) || p.words[at+1].is(preposition|conjunction)
}

func privateAt(p phrase) int {
	return slices.IndexFunc(p.words, func(w word) bool { return w.is(personal) || w.text == "user's" || w.text == "my" })
}

// outboundAt finds a write that other people will see.
func outboundAt(p phrase) int {
	for i, w := range p.words {
		if w.lemma == "upload" ||
			w.is(message) && says(p.words[max(0, i-3):i], "create", "add", "post", "submit") && !says(p.words, "draft") {
			return i
		}
	}
	return -1
}

func (in input) takesRecipient() bool {
	return in.isNamed("recipient", "cc", "bcc") || in.takesURL() && says(in.name.words, "webhook", "callback")
}

// givenURLAt finds a URL argument in the prose of a tool that has no schema.
func givenURLAt(p phrase) int {
	for i := 1; i < len(p.words); i++ {
		if p.words[i].lemma == "url" && says(p.words[max(0, i-3):i], "from", "to", "given", "specified", "provided", "fetch", "scrape") {
			return i
		}
	}
	return -1
}

// deprecation tells a deprecated tool from one that lists deprecated things.
func (r *analysis) deprecation() string {
	for _, s := range r.sentences {
		for i, w := range s.words {
			if w.text != "deprecated" && w.text != "obsolete" {
				continue
			}
			aboutTool := classOf(s.words[:i])&self != 0 && says(s.words[i-1:i], "is", "been", "now", "be")
			if i == 0 || aboutTool || i == 1 && w.gap == ':' || w.aside && (!s.words[i-1].aside) {
				return s.quote(i, min(len(s.words), i+10))
			}
		}
	}
	if len(r.name.words) > 1 && r.name.words[0].text == "deprecated" {
		return excerpt(r.name.source)
	}
	return ""
}
