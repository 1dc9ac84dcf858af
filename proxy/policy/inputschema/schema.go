// Package inputschema checks values against a tool's input schema, and says in plain words
// what is wrong. Servers write these schemas, so unlike a validator it skips whatever it cannot
// read, follows no outside reference, and bounds its work. In doubt a value passes.
package inputschema

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/document"
)

const (
	// References can make a small schema describe a vast tree, so steps are bounded by the size of the input.
	baseSteps    = 10_000
	stepsPerByte = 20
	maxDepth     = 200
	maxLandmarks = 200
)

// Schema is a parsed input schema. It serves one goroutine and a few checks, which share one allowance of work.
type Schema struct {
	root  *document.Node
	steps int
}

// Violation is one way in which a value does not fit.
type Violation struct {
	// Path leads from the arguments to the value.
	Path    []string
	Keyword string
	// Message completes a sentence about the value, as in "must be at least 1".
	Message string
	// Allowed lists the texts that an enum admits.
	Allowed []string
}

// String returns a sentence, such as "price must be at least 1."
func (v Violation) String() string {
	if len(v.Path) == 0 {
		return "The arguments " + v.Message + "."
	}
	return fmt.Sprintf("%.120s %s.", strings.Join(v.Path, "."), v.Message)
}

// Parse reads a schema. One that cannot be read admits everything.
func Parse(schema []byte) *Schema {
	root, _ := document.ParseJSON(string(schema))
	return &Schema{root: root, steps: baseSteps + stepsPerByte*len(schema)}
}

// CanCheck reports whether the schema could be read and has some of its allowance left.
func (s *Schema) CanCheck() bool { return s.root != nil && s.steps > 0 }

// Check returns what is wrong with a call's arguments.
func (s *Schema) Check(arguments []byte) []Violation {
	value, err := document.ParseJSON(string(arguments))
	if err != nil {
		return nil
	}
	s.steps += stepsPerByte * len(arguments)
	return checker{Schema: s}.run(value)
}

// CheckAt returns why no call could have this value at a path, whatever its other arguments are.
// It does not report a path that the schema lacks.
func (s *Schema) CheckAt(path []string, value *document.Node) []Violation {
	for _, key := range slices.Backward(path) {
		value = document.NewMap().With(key, value)
	}
	found := checker{Schema: s, partial: true}.run(value)
	return slices.DeleteFunc(found, func(v Violation) bool {
		return len(v.Path) < len(path) || len(v.Path) == len(path) && v.Keyword == "false"
	})
}

// Landmarks returns the numbers that the schema mentions: the places where what it admits can change.
func (s *Schema) Landmarks() []decimal.Decimal {
	var found []decimal.Decimal
	var walk func(*document.Node)
	walk = func(n *document.Node) {
		s.steps--
		if value, ok := numberOf(n); ok && len(found) < maxLandmarks {
			found = append(found, value)
		}
		for _, field := range n.Fields {
			walk(field.Value)
		}
		for _, item := range n.Items {
			walk(item)
		}
	}
	if s.root != nil {
		walk(s.root)
	}
	return found
}

// Resolve returns what a reference within a schema points at, or nil.
func Resolve(root *document.Node, ref string) *document.Node {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	return root.Get(steps...)
}
