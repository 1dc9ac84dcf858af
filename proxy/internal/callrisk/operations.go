package callrisk

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

func (j *judge) readSelectors() {
	roles := j.tool.roles()
	for _, selector := range roles.Selectors {
		for _, value := range j.chosen(selector) {
			category, listed := selector.Operations[value]
			if !listed {
				j.distrust("the value of " + excerpt(selector.Argument) + " is not in the tool's schema")
				continue
			}
			// Closing a tab is as ordinary as opening one.
			if j.tool.isBrowserAction() && category != risk.Read {
				category = risk.Write
			}
			j.found.Raise(category, fmt.Sprintf("%s is %s", excerpt(selector.Argument), excerpt(value)))
			if category != risk.Read && slices.Contains(keyWords(value), "merge") {
				j.found.Signal(risk.SignalMerges)
			}
			j.certain = true
		}
	}
	if len(roles.Selectors) > 0 && !j.tool.isBrowserAction() {
		j.found.Raise(roles.Least, "the tool's name says so")
	}
}

// chosen returns the values of an argument that chooses an operation.
func (j *judge) chosen(selector risk.Selector) (chosen []string) {
	values, exact := j.args.all(selector.Argument)
	for _, value := range values {
		found, whole := texts(value)
		exact = exact && whole
		chosen = append(chosen, found...)
	}
	if len(chosen) == 0 {
		j.distrust("the argument " + excerpt(selector.Argument) + " is missing or is not text")
	} else if !exact {
		j.distrust("the argument " + excerpt(selector.Argument) + " is not given as the schema has it")
	}
	return chosen
}

var (
	addressKeys   = effect.Words("url uri endpoint path route href")
	deletingPaths = effect.Words(`delete remove destroy purge erase wipe drop truncate terminate revoke cancel kill reset`)
	payingPaths   = effect.Words(`charge charges payment payments refund refunds transfer transfers payout payouts pay purchase withdraw
		withdrawals orders checkout`)
	runningPaths = effect.Words(`exec execute run eval graphql sql query rpc batch bulk dispatch dispatches deploy command
		commands restart`)
)

func (j *judge) readMethod() {
	roles := j.tool.roles()
	if roles.Method == nil {
		return
	}
	for _, method := range j.chosen(*roles.Method) {
		category := risk.MethodCategory(method)
		if _, listed := roles.Method.Operations[method]; category == "" || !listed && len(roles.Method.Operations) > 0 {
			j.distrust("the value of " + excerpt(roles.Method.Argument) + " is not in the tool's schema")
		}
		if category == "" {
			j.found.Raise(risk.Execute, "the HTTP method is an unknown one")
			continue
		}
		j.found.Raise(category, "the HTTP method is "+strings.ToUpper(strings.TrimSpace(method)))
		j.readAddresses(category)
		j.certain = j.certain || j.tool.Category != risk.Financial || category == risk.Read
	}
	j.found.Raise(roles.Least, "the tool's name says so")
	for _, m := range j.args.members {
		if m.key != roles.Method.Argument && overridesMethod(m) {
			j.found.Raise(risk.Execute, "the request may override its HTTP method")
			j.distrust("the request may override its HTTP method")
		}
	}
}

func overridesMethod(m member) bool {
	text := m.value.Clone()
	if err := text.Format(); err != nil { // undoes escapes
		return true
	}
	lower := strings.ToLower(m.key + string(text))
	return slices.ContainsFunc([]string{"-method", "_method", "%5fmethod"}, func(marker string) bool {
		return strings.Contains(strings.ReplaceAll(lower, "payment_method", ""), marker)
	})
}

// readAddresses weighs the words of a request's path and query, since many APIs delete, pay and run things by POST.
func (j *judge) readAddresses(method risk.Category) {
	for _, word := range j.addressWords() {
		evidence := "the request's address says " + word
		switch {
		case method == risk.Read && deletingPaths[word]:
			j.distrust(evidence)
		case method == risk.Read:
		case deletingPaths[word]:
			j.found.Raise(risk.Destructive, evidence)
		case payingPaths[word]:
			j.found.Raise(risk.Financial, evidence)
		case runningPaths[word]:
			j.found.Raise(risk.Execute, evidence)
		case word == "merge" || word == "merges":
			j.found.Signal(risk.SignalMerges)
		}
	}
}

func (j *judge) addressWords() (found []string) {
	for _, address := range j.textsUnder(addressKeys) {
		if parsed, err := url.Parse(address); err == nil {
			query, _ := url.QueryUnescape(parsed.RawQuery)
			address = parsed.Path + " " + parsed.RawQuery + " " + query
		}
		found = append(found, words(address)...)
	}
	return found
}

// textsUnder returns the strings of the arguments whose names end in one of the words.
func (j *judge) textsUnder(keys effect.Set) (found []string) {
	for _, m := range j.args.members {
		name := keyWords(m.key)
		if len(name) == 0 || !keys[strings.TrimSuffix(name[len(name)-1], "s")] {
			continue
		}
		given, _ := texts(m.value)
		if len(given) == maxItems {
			j.unread(fmt.Sprintf("an argument has %d items or more", maxItems))
		}
		found = append(found, given...)
	}
	return found
}

var urlKeys = effect.Words("url uri href")

// readBrowserAction lets a click or a visit count as a write. An address that is not the web's can run script or read files.
func (j *judge) readBrowserAction() {
	if !j.tool.isBrowserAction() || j.tool.Category == risk.Read {
		return
	}
	for _, address := range j.textsUnder(urlKeys) {
		if !isWebAddress(address) {
			j.found.Raise(risk.Execute, "the address is not an http or https one")
			j.distrust("the address is not an http or https one")
		}
	}
	if !j.certain {
		j.found.Raise(risk.Write, "it is an ordinary action in a browser")
		j.certain = true
	}
}

func isWebAddress(address string) bool {
	if address == "" || address == "about:blank" {
		return true
	}
	parsed, err := url.Parse(address)
	if err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return true
	}
	// A host with no scheme, such as localhost:3000/login.
	parsed, err = url.Parse("//" + address)
	return err == nil && parsed.User == nil && (parsed.Hostname() == "localhost" || strings.Contains(parsed.Hostname(), "."))
}
