package document

import (
	"errors"
	"slices"
	"strconv"
)

// ErrLayout is returned for text that a change cannot be spliced into.
var ErrLayout = errors.New("this part of the policy is written in a way that cannot be changed safely from a form; edit its text instead")

// Editor changes a document by splicing its text, so that everything else
// stays as its author wrote it. After one change fails the rest do nothing,
// and Result returns the error.
type Editor struct {
	doc *Document
	err error
}

// Edit starts from a parsed document, which it leaves unchanged.
func Edit(doc *Document) *Editor { return &Editor{doc: doc} }

// Get returns the value now at a path, or nil.
func (e *Editor) Get(path ...string) *Node { return e.doc.Root.Get(path...) }

// Result returns the changed text.
func (e *Editor) Result() (string, error) {
	if e.err != nil {
		return "", e.err
	}
	return e.doc.Text, nil
}

// Set puts a value at a path, and makes the maps that lead to it.
func (e *Editor) Set(value *Node, path ...string) {
	if e.Get(path...).Equal(value) || !e.unshare(path) {
		return
	}
	above := path[:len(path)-1]
	key := path[len(path)-1]
	parent := e.Get(above...)
	if len(above) > 0 && e.isVacant(above) {
		wrapper := &Node{Kind: Map, Inline: len(above) > 1 && value.IsScalar() && (parent == nil || parent.Inline)}
		e.Set(wrapper.With(key, value), above...)
		return
	}
	i := parent.index(key)
	switch {
	case parent.Kind == List && i >= 0:
		old := parent.Items[i]
		e.apply(e.doc.splice(old.Start, old.End, value.inline(e.doc.JSON)), above, func(n *Node) { n.Items[i] = value })
	case parent.Kind != Map:
		e.err = ErrLayout
	case i >= 0 && !parent.Fields[i].merged:
		e.apply(e.doc.replace(parent, parent.Fields[i], value), above, func(n *Node) { n.With(key, value) })
	default:
		e.apply(e.doc.insert(parent, NewMap().With(key, value)), above, func(n *Node) { n.With(key, value) })
	}
}

// Append adds an item to the list at a path. A lone value there becomes the
// list's first item.
func (e *Editor) Append(item *Node, path ...string) {
	if !e.unshare(path) {
		return
	}
	list := e.Get(path...)
	if list == nil || list.Kind != List || len(list.Items) == 0 {
		e.Set(&Node{Kind: List, Inline: item.IsScalar(), Items: append(list.Elements(), item)}, path...)
		return
	}
	e.apply(e.doc.insert(list, NewList(item)), path, func(n *Node) { n.Items = append(n.Items, item) })
}

// Delete removes the key or item at a path, if there is one. Comments that
// stood in it stay.
func (e *Editor) Delete(path ...string) {
	if e.Get(path...) == nil || !e.unshare(path) {
		return
	}
	above := path[:len(path)-1]
	parent := e.Get(above...)
	i := parent.index(path[len(path)-1])
	switch {
	case parent.size() == 1 && !parent.Inline && len(above) > 0:
		e.Set(&Node{Kind: parent.Kind}, above...)
	case parent.Kind == List:
		e.apply(e.doc.remove(parent, i), above, func(n *Node) { n.Items = slices.Delete(n.Items, i, i+1) })
	case parent.merges && len(above) > 0: // the key would come back through <<
		rest := parent.shallowCopy()
		rest.Fields = slices.Delete(rest.Fields, i, i+1)
		e.Set(rest, above...)
	case parent.Fields[i].merged:
		e.err = ErrLayout
	default:
		e.apply(e.doc.remove(parent, i), above, func(n *Node) { n.Fields = slices.Delete(n.Fields, i, i+1) })
	}
}

// DeleteElement removes one of the Elements at a path, and the key with the last.
func (e *Editor) DeleteElement(index int, path ...string) {
	if len(e.Get(path...).Elements()) > 1 {
		path = append(slices.Clip(path), strconv.Itoa(index))
	}
	e.Delete(path...)
}

// isVacant reports whether a path has no members yet to line a new one up with.
func (e *Editor) isVacant(path []string) bool {
	n := e.Get(path...)
	return n == nil || n.Kind == Null || n.Kind == Map && n.size() == 0
}

// unshare writes YAML aliases out in full when a change would go through an
// anchor or an alias, so that it reaches one place only.
func (e *Editor) unshare(path []string) bool {
	for i := 0; i < len(path) && e.err == nil && len(e.doc.aliases) > 0; i++ {
		if n := e.Get(path[:i+1]...); n != nil && (n.shared || n.merges || i == len(path)-1 && n.holdsShared()) {
			e.apply(e.doc.withoutAliases(), nil, func(*Node) {})
		}
	}
	return e.err == nil
}

func (n *Node) holdsShared() bool {
	return n.shared || slices.ContainsFunc(n.Items, (*Node).holdsShared) ||
		slices.ContainsFunc(n.Fields, func(f Field) bool { return f.Value.holdsShared() })
}

// apply accepts new text only if it spells the old tree with just the change.
func (e *Editor) apply(text string, path []string, change func(*Node)) {
	want := e.doc.Root.shallowCopy()
	at := want
	for _, step := range path {
		child := at.Get(step).shallowCopy()
		if at.Kind == Map {
			at.With(step, child)
		} else {
			at.Items[at.index(step)] = child
		}
		at = child
	}
	change(at)
	doc, err := Parse(text)
	if err != nil || doc.JSON != e.doc.JSON || !doc.Root.Equal(want) {
		e.err = ErrLayout
		return
	}
	e.doc = doc
}
