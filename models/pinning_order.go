package models

import (
	"bytes"
	"slices"

	"toolgate/proxy/wire"
)

// SameDefinition reports whether two definitions of a tool differ only in key order, in spacing, or in the
// order of a schema's sets. A server that builds "required" from a hash set lists it differently each time.
// Fingerprint does depend on that order, and stays so because stored pins and approvals are bound to it.
func SameDefinition(a, b wire.Value) bool {
	return Fingerprint(withSortedSets(a)) == Fingerprint(withSortedSets(b))
}

func withSortedSets(definition wire.Value) wire.Value {
	tool := wire.AsObject(definition)
	if tool == nil {
		return definition
	}
	for i, member := range tool {
		if member.Name == "inputSchema" || member.Name == "outputSchema" {
			tool[i].Value = sortSets(member.Value, 0)
		}
	}
	return tool.JSON()
}

// maxSchemaDepth bounds the work, since each level copies what is below it. Deeper sets count in their order.
const maxSchemaDepth = 24

func sortSets(schema wire.Value, depth int) wire.Value {
	if depth > maxSchemaDepth {
		return schema
	}
	if items := wire.AsArray(schema); items != nil {
		for i, item := range items {
			items[i] = sortSets(item, depth+1)
		}
		return wire.Array(items...)
	}
	object := wire.AsObject(schema)
	if object == nil {
		return schema
	}
	for i, member := range object {
		items := wire.AsArray(member.Value)
		if items != nil && (member.Name == "required" || member.Name == "enum" || member.Name == "type") {
			slices.SortFunc(items, func(a, b wire.Value) int { return bytes.Compare(a, b) })
			object[i].Value = wire.Array(items...)
		} else {
			object[i].Value = sortSets(member.Value, depth+1)
		}
	}
	return object.JSON()
}
