package risk

import (
	"slices"
	"strings"
)

// Selector is an argument whose value chooses among a tool's operations.
type Selector struct {
	Argument string `json:"argument"`
	// Operations has the category of each value that the schema allows. It is empty for an HTTP method in free text.
	Operations map[string]Category `json:"operations,omitempty"`
}

// readingVerbs leave out check, preview, validate and their like, which are only a server's claim of a dry run.
var readingVerbs = strings.Fields(`list ls get read search find show view describe fetch retrieve lookup count status info inspect history
	diff stats details logs`)

var httpMethods = strings.Fields(`GET HEAD OPTIONS POST PUT PATCH DELETE`)

func (r *analysis) selectors(own Category) []Selector {
	if r.permitsOperations() {
		return nil
	}
	var found []Selector
	for _, in := range r.arguments() {
		if !in.selectsOperation() || len(in.Enum) == 0 || len(in.Enum) > maxChoices || in.listsHTTPMethods() && r.takesAddress() {
			continue
		}
		if operations := r.operations(in.Enum, own); operations != nil {
			found = append(found, Selector{Argument: in.Name, Operations: operations})
		}
	}
	return found
}

// permitsOperations reports whether values such as read and delete name what the tool permits, and not what it does.
func (r *analysis) permitsOperations() bool {
	if len(r.prose) == 0 {
		return false
	}
	first := r.prose[0].words
	return says(first[:1], "give", "grant", "authorize", "permit") && says(first, "access", "permission", "right", "privilege")
}

// operations returns nil if no value names an action. A value that is unclear gets the tool's own category.
func (r *analysis) operations(values []string, own Category) map[string]Category {
	operations := map[string]Category{}
	var worst Category
	for _, value := range values {
		operations[value] = r.operation(value, values, own)
		if operations[value].Exceeds(worst) {
			worst = operations[value]
		}
	}
	if worst == "" {
		return nil
	}
	// Where no value accounts for the tool's category, any that acts may be the cause.
	unexplained := own.Exceeds(worst)
	for value, category := range operations {
		moves := own == Financial && (unexplained || category != Read)
		if category == "" || moves || unexplained && category != Read {
			operations[value] = own
		}
	}
	return operations
}

// operation judges one value as it would a tool's name. It returns "" where that is not sure.
func (r *analysis) operation(value string, siblings []string, own Category) Category {
	name := splitName(value)
	if len(name.words) == 0 {
		return ""
	}
	if onlyReads(name, siblings) {
		return Read
	}
	alone := r.judgeName(name, finding{})
	if !alone.found() || Write.Exceeds(alone.category()) {
		return ""
	}
	// "create" says more beside the tool's own object, as in manage_payouts.
	withObject := value
	for _, w := range r.name.words {
		if w.sense == notAVerb || w.vague {
			withObject += "_" + w.text
		}
	}
	category := worst(alone, r.judgeName(splitName(withObject), finding{})).category()
	if !alone.firm && own.Exceeds(category) {
		return ""
	}
	return category
}

// onlyReads accepts list_labels, and label_list where other values start with label too.
func onlyReads(name phrase, siblings []string) bool {
	words := name.words
	if len(words) == 2 && words[0].sense == notAVerb && countPrefixed(siblings, words[0].text) > 1 {
		words = words[1:]
	}
	// Beside these, fetch is git's, which changes the repository.
	if words[0].text == "fetch" && countPrefixed(siblings, "pull")+countPrefixed(siblings, "push")+countPrefixed(siblings, "clone") > 0 {
		return false
	}
	if !slices.Contains(readingVerbs, words[0].text) {
		return false
	}
	return !slices.ContainsFunc(words[1:], func(w word) bool {
		acts := w.sense > querying && w.form == baseForm && (!w.vague || w.sense == removing || w.sense == deleting)
		return acts || w.is(conjunction) || w.text == "then"
	})
}

func countPrefixed(values []string, prefix string) (count int) {
	for _, value := range values {
		if strings.HasPrefix(strings.ToLower(value), prefix) {
			count++
		}
	}
	return count
}

func (in input) listsHTTPMethods() bool {
	isMethod := func(value string) bool { return slices.Contains(httpMethods, strings.ToUpper(value)) }
	isOther := func(value string) bool {
		return !isMethod(value) && value != "TRACE" && value != "CONNECT" && value != "null"
	}
	return slices.ContainsFunc(in.Enum, isMethod) && !slices.ContainsFunc(in.Enum, isOther)
}

func (r *analysis) takesAddress() bool {
	return slices.ContainsFunc(r.arguments(), func(in input) bool { return in.takesURL() || in.isNamed("path", "route") })
}

func (r *analysis) httpMethod(own Category) *Selector {
	// A tool that reads may filter by method, or describe an API.
	filters := own == Read && says(r.name.words, "list", "search", "find", "describe", "schema", "docs", "logs", "spec", "details")
	if filters || !r.takesAddress() {
		return nil
	}
	for _, in := range r.arguments() {
		named := len(in.name.words) <= 2 && says(in.name.words, "method", "verb")
		isBare := len(in.name.words) == 1 && len(in.about.words) == 0 && r.openingSays("fetch", "url", "call")
		speaksHTTP := r.mentions(in, []string{"http", "https", "rest", "curl", "request"}) || says(in.about.words, "post")
		inText := in.isText() && (speaksHTTP || isBare)
		if !named || !inText && !in.listsHTTPMethods() {
			continue
		}
		method := &Selector{Argument: in.Name}
		for _, value := range in.Enum {
			if method.Operations == nil {
				method.Operations = map[string]Category{}
			}
			method.Operations[value] = own
			if category := MethodCategory(value); category != "" {
				method.Operations[value] = category
			}
		}
		return method
	}
	return nil
}

// MethodCategory returns what HTTP says that a method does, or "" for an unknown one.
func MethodCategory(method string) Category {
	switch strings.ToUpper(strings.TrimSpace(method)) {
	case "GET", "HEAD", "OPTIONS":
		return Read
	case "POST", "PUT", "PATCH":
		return Write
	case "DELETE":
		return Destructive
	}
	return ""
}
