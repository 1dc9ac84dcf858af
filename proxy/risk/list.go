package risk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/proxy/internal/textfile"
)

// ReadDefinitions reads tools, in order, from a tools/list result (bare or in
// its JSON-RPC envelope), an array, one tool, or a sequence of any of those
// such as JSON Lines. It takes files as people save them: with a byte order
// mark, in UTF-16, with comments or trailing commas. Errors name the line.
func ReadDefinitions(data []byte) ([]Definition, error) {
	text := textfile.DecodeWithWindows1252(data)
	list := toolList{text: blankExtras(text), tools: []Definition{}}
	dec := lenientDecoder(list.text)
	for count := 0; ; count++ {
		value, err := nextValue(dec, list.text)
		switch {
		case errors.Is(err, io.EOF) && count == 0:
			return nil, errors.New("the input is empty: expected a tools/list result, an array of tools or JSON Lines")
		case errors.Is(err, io.EOF):
			return list.tools, nil
		case err != nil:
			return nil, list.syntaxError(err)
		}
		if err := list.add(value, 0); err != nil {
			return nil, err
		}
	}
}

type toolList struct {
	text  []byte
	tools []Definition
}

// add takes the tools in value, which is a slice of l.text.
func (l *toolList) add(value jsontext.Value, depth int) error {
	const deepestWrapping = 4
	if depth > deepestWrapping {
		return l.errorAt(value, errors.New("expected a tool here, not another wrapper"))
	}
	if value.Kind() == '[' {
		for _, element := range elements(value) {
			if err := l.add(element, depth+1); err != nil {
				return err
			}
		}
		return nil
	}

	all := fieldsOf(value)
	named := all.get("name") != nil
	tools := all.get("tools")
	switch {
	// A saved server has a name too. A tool's own fields tell the two apart.
	case tools.Kind() == '[' && all.get("inputSchema") == nil:
		return l.add(tools, depth+1)
	case !named && tools != nil:
		return l.errorAt(tools, fmt.Errorf(`"tools" must be a list, not %s`, kindName(tools)))
	case !named && all.get("result") != nil:
		return l.add(all.get("result"), depth+1)
	case !named && all.get("function").Kind() == '{':
		return l.add(all.get("function"), depth+1)
	case !named && all.get("error") != nil:
		return l.errorAt(value, fmt.Errorf("this is an error reply, not a tool list: %s", excerpt(proseOf(all.get("error")))))
	}
	def, err := ParseDefinition(value)
	if err != nil {
		return l.errorAt(value, fmt.Errorf("tool %d: %w", len(l.tools)+1, err))
	}
	l.tools = append(l.tools, def)
	return nil
}

func (l *toolList) errorAt(value jsontext.Value, cause error) error {
	// Slices of one array end at the same capacity, which gives the offset.
	return fmt.Errorf("line %d: %w", l.line(cap(l.text)-cap(value)), cause)
}

func (l *toolList) line(offset int) int {
	before := l.text[:max(0, min(offset, len(l.text)))]
	return 1 + max(bytes.Count(before, []byte("\n")), bytes.Count(before, []byte("\r")))
}

func (l *toolList) syntaxError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		end := len(bytes.TrimRight(l.text, " \t\r\n"))
		return fmt.Errorf("line %d: the JSON ends too early: a closing bracket or quote is missing", l.line(end))
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return fmt.Errorf("the input is not valid JSON: %w", err)
	}
	offset := min(int(syntax.ByteOffset), len(l.text))
	hint := ""
	switch r, _ := utf8.DecodeRune(l.text[offset:]); r {
	case '\'', '“', '”', '‘', '’':
		hint = `; JSON needs straight double quotes (")`
	case 'T', 'F', 'N', 'I':
		hint = "; JSON spells true, false and null in lower case, and has no NaN or Infinity"
	}
	return fmt.Errorf("line %d: not valid JSON: %w%s", l.line(offset), syntax.Err, hint)
}
