// Package repair makes a server's tools, prompts and resources acceptable to strict clients, which
// refuse a whole list for one fault. On the hub that would take every other server's items along.
// A repair never adds text for a model to read, and never changes what a call sends.
package repair

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"toolgate/proxy/wire"
)

// The kinds of JSON value, as wire.Value's Kind names them.
const (
	text    = `"`
	number  = "0"
	boolean = "tf"
	object  = "{"
	array   = "["
)

// maxProblems bounds what is said about one item.
const maxProblems = 5

// Result is an item as the hub can list it.
type Result struct {
	// Object is nil if the item cannot be repaired safely.
	Object wire.Object
	// Problems say what was wrong, each as a clause.
	Problems []string
}

// Item repairs one item of the list that a method returns.
func Item(method string, item wire.Object) Result {
	r := &Result{Object: item}
	if item == nil {
		r.refuse("it is not a JSON object")
		return *r
	}
	r.dropUnless(text, "title", "description")
	r.dropUnless(object, "_meta", "annotations")
	r.dropUnless(array, "icons")
	r.icons()
	switch method {
	case wire.ListTools:
		r.tool()
	case wire.ListPrompts:
		r.prompt()
	case wire.ListResources:
		r.resource("uri")
	case wire.ListTemplates:
		r.resource("uriTemplate")
	}
	return *r
}

func is(value wire.Value, kinds string) bool {
	return slices.Contains([]byte(kinds), byte(value.Kind()))
}

func allAre(list wire.Value, kinds string) bool {
	return is(list, array) && !slices.ContainsFunc(wire.AsArray(list), func(item wire.Value) bool { return !is(item, kinds) })
}

func (r *Result) note(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); len(r.Problems) < maxProblems && !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

// refuse leaves the item out, which is then the only problem worth telling.
func (r *Result) refuse(format string, args ...any) {
	*r = Result{Problems: []string{fmt.Sprintf(format, args...)}}
}

func (r *Result) dropUnless(kinds string, names ...string) {
	r.Object = r.without(r.Object, "", kinds, names...)
}

// without removes those of the named optional members that have another kind of value.
func (r *Result) without(holder wire.Object, path, kinds string, names ...string) wire.Object {
	for _, name := range names {
		value := holder.Get(name)
		if value == nil || is(value, kinds) {
			continue
		}
		holder = holder.Without(name)
		if value.Kind() == 'n' {
			r.note("its %s%s is null", path, name)
		} else {
			r.note("its %s%s has the wrong type", path, name)
		}
	}
	return holder
}

func (r *Result) icons() {
	icons := wire.AsArray(r.Object.Get("icons"))
	if !slices.ContainsFunc(icons, isBadIcon) {
		return
	}
	r.note("one of its icons is malformed")
	r.Object = r.Object.With("icons", wire.Array(slices.DeleteFunc(icons, isBadIcon)...))
}

func isBadIcon(value wire.Value) bool {
	icon := wire.AsObject(value)
	badType := icon.Get("mimeType") != nil && !is(icon.Get("mimeType"), text)
	badSizes := icon.Get("sizes") != nil && !allAre(icon.Get("sizes"), text)
	badTheme := icon.Get("theme") != nil && icon.Text("theme") != "light" && icon.Text("theme") != "dark"
	return !is(icon.Get("src"), text) || badType || badSizes || badTheme
}

func (r *Result) tool() {
	if annotations := r.Object.Object("annotations"); annotations != nil {
		kept := r.without(annotations, "annotations.", text, "title")
		kept = r.without(kept, "annotations.", boolean, "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
		if len(kept) != len(annotations) {
			r.Object = r.Object.With("annotations", kept.JSON())
		}
	}
	r.outputSchema()
	r.inputSchema()
}

func (r *Result) prompt() {
	if r.Object.Text("name") == "" {
		r.refuse("it has no name")
		return
	}
	r.dropUnless(array, "arguments")
	arguments := wire.AsArray(r.Object.Get("arguments"))
	changed := false
	for i, value := range arguments {
		argument := wire.AsObject(value)
		if !is(argument.Get("name"), text) {
			r.refuse("its argument %d has no name", i+1)
			return
		}
		kept := r.without(argument, "argument's ", text, "title", "description")
		kept = r.without(kept, "argument's ", boolean, "required")
		if len(kept) != len(argument) {
			arguments[i] = kept.JSON()
			changed = true
		}
	}
	if changed {
		r.Object = r.Object.With("arguments", wire.Array(arguments...))
	}
}

func (r *Result) resource(uriKey string) {
	if r.Object.Text(uriKey) == "" {
		r.refuse("it has no %s", uriKey)
		return
	}
	if !is(r.Object.Get("name"), text) {
		r.note("it has no name")
		r.Object = r.Object.With("name", r.Object.Get(uriKey))
	}
	r.dropUnless(text, "mimeType")
	r.dropUnless(number, "size")
	if !areValidAnnotations(r.Object.Object("annotations")) {
		r.note("its annotations are malformed")
		r.Object = r.Object.Without("annotations")
	}
}

// strictTime leaves out what Go's parser accepts beyond RFC 3339, such as a decimal comma.
var strictTime = regexp.MustCompile(`T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func areValidAnnotations(annotations wire.Object) bool {
	if audience := annotations.Get("audience"); audience != nil {
		isNoRole := func(role wire.Value) bool { return string(role) != `"user"` && string(role) != `"assistant"` }
		if !is(audience, array) || slices.ContainsFunc(wire.AsArray(audience), isNoRole) {
			return false
		}
	}
	if value := annotations.Get("priority"); value != nil {
		if priority, err := strconv.ParseFloat(string(value), 64); err != nil || priority < 0 || priority > 1 {
			return false
		}
	}
	modified := annotations.Text("lastModified")
	_, err := time.Parse(time.RFC3339, modified)
	return annotations.Get("lastModified") == nil || (err == nil && strictTime.MatchString(modified))
}
