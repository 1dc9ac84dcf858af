// Package toolsearch finds the tools that fit a task, by the words of their definitions. It knows nothing of who may see them.
package toolsearch

import (
	"slices"
	"strings"

	"toolgate/proxy/risk"
)

const (
	// The limits keep an index small, however much a server writes.
	maxWordBytes        = 40
	maxDescriptionBytes = 2000
	maxParameterBytes   = 2000
	maxOpeningBytes     = 200
	// An index has at most baseTerms different words, and termsPerTool more for each tool, apart from those of names.
	baseTerms    = 3000
	termsPerTool = 10
)

// What a word counts for in each part of a definition.
const (
	nameWeight      = 3.0
	serverWeight    = 1.5
	openingWeight   = 1.5
	restWeight      = 0.6
	parameterWeight = 0.4
	// usualLength is the number of words in a part above which each counts for less.
	usualLength = 12
)

// Index holds the words of one server's tools.
type Index struct {
	postings map[string][]posting
	// names holds the terms of each tool's name, without those of the server's.
	names  [][]string
	server []string
}

type posting struct {
	tool   int32
	weight float32
}

// NewIndex indexes definitions under their positions. The server's names count as words of each.
func NewIndex(serverNames string, definitions []risk.Definition) *Index {
	stems := stemmer{}
	server := slices.Compact(slices.Sorted(slices.Values(stems.terms(serverNames))))
	index := &Index{postings: map[string][]posting{}, server: server}
	for position, definition := range definitions {
		name := stems.terms(clip(definition.Name, maxOpeningBytes))
		opening, rest := splitDescription(clip(definition.Description, maxDescriptionBytes))
		weights := map[string]float32{}
		add := func(terms []string, weight float32) {
			weight /= 0.5 + 0.5*max(float32(len(terms))/usualLength, 1)
			for _, term := range terms {
				weights[term] += weight
			}
		}
		add(name, nameWeight)
		add(server, serverWeight)
		add(stems.terms(opening), openingWeight)
		add(stems.terms(rest), restWeight)
		add(stems.terms(parameterText(definition)), parameterWeight)
		tool := int32(position) //nolint:gosec // a server has far fewer tools
		hasRoom := len(index.postings) < baseTerms+termsPerTool*len(definitions)
		for term, weight := range weights {
			if !hasRoom && index.postings[term] == nil && !slices.Contains(name, term) {
				continue
			}
			index.postings[term] = append(index.postings[term], posting{tool, weight})
		}
		index.names = append(index.names, ownWords(definition.Name, name, server))
	}
	return index
}

// ownWords leaves out the server's words, and the whole of a name in camel case, which no task would repeat.
func ownWords(name string, terms, server []string) []string {
	whole := stem(strings.ToLower(name))
	return slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(server, term) || term == whole && len(terms) > 1 })
}

func clip(text string, limit int) string { return text[:min(len(text), limit)] }

// splitDescription parts the first sentence, which says what the tool is for, from the rest.
func splitDescription(description string) (opening, rest string) {
	description = strings.TrimSpace(description)
	end := min(len(description), maxOpeningBytes)
	for _, stop := range []string{". ", ".\n", "\n\n"} {
		if at := strings.Index(description[:end], stop); at >= 0 {
			end = at
		}
	}
	return description[:end], description[end:]
}

func parameterText(definition risk.Definition) string {
	var names, descriptions []string
	for _, parameter := range definition.Parameters() {
		names = append(append(names, parameter.Name), parameter.Enum...)
		descriptions = append(descriptions, clip(parameter.Description, maxOpeningBytes))
	}
	return clip(strings.Join(append(names, descriptions...), " "), maxParameterBytes)
}
