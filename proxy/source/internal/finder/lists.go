package finder

import (
	"slices"

	"toolgate/proxy/source/internal/syntax"
)

// elements returns what a list may hold, on any path through the code that builds it.
func (e *evaluator) elements(v value) (found []value) {
	defer e.leave()
	if !e.enter() || v.Node == nil {
		return nil
	}
	switch v.Kind {
	case syntax.Name:
		found = e.namedElements(v)
	case syntax.List:
		found = e.flatten(v, v.Items)
	case syntax.Concat, syntax.Either:
		for _, part := range v.Items {
			found = append(found, e.elements(v.at(part))...)
		}
	case syntax.Mapped:
		for _, each := range e.loopValues(v.item(0)) {
			found = append(found, value{v.Target, v.env.with(v.Items[0], each)})
		}
	case syntax.Call:
		found = e.calledElements(v)
	case syntax.Member, syntax.Index, syntax.Parameter, syntax.Element:
		found = e.elements(e.follow(v))
		if v.Kind == syntax.Member {
			found = append(found, e.added(v, v.Scope, v.Text)...)
		}
	}
	e.steps += len(found)
	return found[:min(len(found), maxItems)]
}

func (e *evaluator) namedElements(name value) []value {
	scope, declared := e.declaring(name.Node)
	if scope == nil {
		return nil
	}
	// A list is often narrowed after it is first given, as in tools = tools.filter(…).
	return append(e.elements(name.at(scope.Names[declared][0])), e.added(name, scope, declared)...)
}

func (e *evaluator) added(v value, scope *syntax.Scope, name string) (found []value) {
	for ; scope != nil; scope = scope.Parent {
		found = append(found, e.flatten(v, scope.Added[name])...)
	}
	return found
}

func (e *evaluator) flatten(v value, items []*syntax.Node) (found []value) {
	for _, item := range items {
		if item.Kind == syntax.Spread {
			found = append(found, e.elements(v.at(item.Target))...)
		} else {
			found = append(found, v.at(item))
		}
	}
	return found
}

func (e *evaluator) calledElements(call value) (found []value) {
	for _, result := range e.results(call) {
		found = append(found, e.elements(result)...)
	}
	if len(found) > 0 {
		return found
	}
	// Object.values(x) is JavaScript's way to write x.values().
	subject := call.item(0)
	if call.Target.Kind == syntax.Member && call.Target.Target.LastName() != "Object" && call.Target.Target.LastName() != "Array" {
		subject = call.at(call.Target.Target)
	}
	switch name := call.callee(); {
	case name == "items" || name == "entries" || name == "values" || name == "keys":
		for _, each := range e.entries(e.resolve(subject)) {
			found = append(found, partOf(each, name))
		}
	case name == "concat" || name == "append":
		found = append(e.elements(subject), e.flatten(call, call.Items)...)
	case name == "filter" || name == "copy" || name == "slice" || name == "sort" || slices.Contains(identities, name):
		found = e.elements(subject)
	}
	return found
}

// partOf returns an entry's key, its value, or both as a pair.
func partOf(each entry, part string) value {
	key := &syntax.Node{Kind: syntax.String, Text: each.key}
	switch part {
	case "keys":
		return value{Node: key}
	case "values":
		return each.value
	}
	return each.value.at(&syntax.Node{Kind: syntax.List, Items: []*syntax.Node{key, each.value.Node}})
}

// loopValues returns the values that a loop's variable takes.
func (e *evaluator) loopValues(variable value) (found []value) {
	if !variable.is(syntax.Element) {
		return nil
	}
	over := variable.at(variable.Target)
	for _, each := range e.elements(over) {
		if variable.Text == "entry" {
			each = partOf(entry{value: each}, "entries")
		}
		found = append(found, each)
	}
	if object := e.resolve(over); object.is(syntax.Object) && variable.Text != "" {
		for _, each := range e.entries(object) {
			found = append(found, partOf(each, variable.Text+"s"))
		}
	}
	return found
}
