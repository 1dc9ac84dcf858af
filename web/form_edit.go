package web

import (
	"net/url"
	"slices"
	"strings"

	"toolgate/views"
	"toolgate/web/internal/core"
)

// formEdit is a posted form beside the values that it opened with. A handler saves only
// what the user changed, so that a form left open in a tab cannot undo others' changes.
type formEdit struct {
	posted url.Values
	// shown is nil for a request that does not say, in which every field counts as changed.
	shown url.Values
}

func (r *request) formEdit() formEdit {
	edit := formEdit{posted: r.Request().PostForm}
	if !edit.posted.Has(views.ShownField) {
		return edit
	}
	// A pair that cannot be read counts as a field that was empty.
	edit.shown, _ = url.ParseQuery(edit.posted.Get(views.ShownField))
	return edit
}

// changed reports whether the user changed any of the fields.
func (e formEdit) changed(names ...string) bool {
	if e.shown == nil {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return !slices.Equal(filledValues(e.shown[name]), filledValues(e.posted[name]))
	})
}

// filledValues evens out what browsers do to a field that nobody touched: they send
// no unticked box, and end a text area's lines with CRLF.
func filledValues(values []string) []string {
	var filled []string
	for _, value := range values {
		if value != "" {
			filled = append(filled, strings.ReplaceAll(value, "\r\n", "\n"))
		}
	}
	slices.Sort(filled)
	return filled
}

// text returns a field's new value, or nil if the user left it alone.
func (e formEdit) text(name string) *string {
	if !e.changed(name) {
		return nil
	}
	return new(e.posted.Get(name))
}

// textOrEmpty is text for a spec in which "" leaves the value as it is.
func (e formEdit) textOrEmpty(name string) string {
	if !e.changed(name) {
		return ""
	}
	return e.posted.Get(name)
}

// flag returns a checkbox's new state, or nil if the user left it alone.
func (e formEdit) flag(name string) *bool {
	if !e.changed(name) {
		return nil
	}
	return new(e.posted.Get(name) != "")
}

// list returns the user's change to a set of checkboxes.
func (e formEdit) list(name string) core.ListEdit {
	edit := core.ListEdit{Saved: append([]string{}, e.posted[name]...)}
	if e.shown != nil {
		edit.Shown = append([]string{}, e.shown[name]...)
	}
	return edit
}

// commaList returns the user's change to a field of names that are separated by commas.
func (e formEdit) commaList(name string) core.ListEdit {
	edit := core.ListEdit{Saved: splitAtCommas(e.posted.Get(name))}
	if e.shown != nil {
		edit.Shown = splitAtCommas(e.shown.Get(name))
	}
	return edit
}

func splitAtCommas(text string) []string {
	names := []string{}
	for name := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(name); trimmed != "" {
			names = append(names, trimmed)
		}
	}
	return names
}
