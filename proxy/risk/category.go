// Package risk reads a tool's definition and says what the tool can do. It is
// pure and offline: it knows nothing of teams, policies or the network.
package risk

import "slices"

// Category is the most severe kind of thing that a tool can do.
type Category string

// The categories, from least to most severe.
const (
	Read        Category = "read"
	Other       Category = "other"
	Write       Category = "write"
	Execute     Category = "execute"
	Destructive Category = "destructive"
	Financial   Category = "financial"
)

// Categories lists every category from least to most severe.
func Categories() []Category {
	return []Category{Read, Other, Write, Execute, Destructive, Financial}
}

// Valid reports whether c is one of the categories.
func (c Category) Valid() bool { return slices.Contains(Categories(), c) }

// Exceeds reports whether c is more severe than other. Every category exceeds "".
func (c Category) Exceeds(other Category) bool {
	return slices.Index(Categories(), c) > slices.Index(Categories(), other)
}

// Level is how much harm a wrong call can do.
type Level string

// The levels, from least to most harmful.
const (
	Low      Level = "low"
	Medium   Level = "medium"
	High     Level = "high"
	Critical Level = "critical"
)

// Level returns the category's risk. An unknown category counts as critical.
func (c Category) Level() Level {
	switch c {
	case Read, Other:
		return Low
	case Write:
		return Medium
	case Execute:
		return High
	default:
		return Critical
	}
}
