package finder

import (
	"regexp"
	"strings"

	"toolgate/proxy/source/internal/syntax"
)

const maxText = 16 << 10

var placeholder = regexp.MustCompile(`%[sv]|\{\}`)

// text returns as much of a string as is known, and whether that is all of it.
func (e *evaluator) text(v value) (text string, whole bool) {
	defer e.leave()
	if !e.enter() {
		return "", false
	}
	v = e.resolve(v)
	switch {
	case v.is(syntax.String):
		e.literals = append(e.literals, v.Node)
		return v.Text, true
	case v.is(syntax.Concat):
		return e.join(e.flatten(v, v.Items), "")
	case v.is(syntax.Call):
		return e.calledText(v)
	}
	return "", false
}

func (e *evaluator) join(parts []value, separator string) (string, bool) {
	var texts []string
	whole := len(parts) > 0
	size := 0
	for _, part := range parts {
		text, known := e.text(part)
		size += len(text) + len(separator)
		if size > maxText {
			return strings.Join(texts, separator), false
		}
		texts = append(texts, text)
		whole = whole && known
	}
	return strings.Join(texts, separator), whole
}

func (e *evaluator) calledText(call value) (string, bool) {
	var receiver value
	if call.Target.Kind == syntax.Member {
		receiver = call.at(call.Target.Target)
	}
	switch call.callee() {
	case "trim", "strip", "toString", "String":
		text, whole := e.text(receiver)
		return strings.TrimSpace(text), whole
	case "join":
		if call.Scope.File.Language == syntax.Python {
			separator, _ := e.text(receiver)
			return e.join(e.elements(call.item(0)), separator)
		}
		separator, _ := e.text(call.item(0))
		return e.join(e.elements(receiver), separator)
	case "Sprintf":
		return e.format(call.item(0), call, 1)
	case "format":
		return e.format(receiver, call, 0)
	case "getenv", "get":
		return e.text(call.item(1)) // the default
	}
	// A translator or a formatter is given the text itself.
	longest := ""
	for i := range call.Items {
		if text, _ := e.text(call.item(i)); len(text) > len(longest) && strings.Contains(text, " ") {
			longest = text
		}
	}
	return longest, false
}

func (e *evaluator) format(template, call value, next int) (string, bool) {
	text, whole := e.text(template)
	size := len(text)
	text = placeholder.ReplaceAllStringFunc(text, func(string) string {
		argument, known := e.text(call.item(next))
		next++
		size += len(argument)
		whole = whole && known && size <= maxText
		if size > maxText {
			return ""
		}
		return argument
	})
	return text, whole
}

// prose returns a description without the indentation that it has in the source.
func (e *evaluator) prose(v value) string {
	text, _ := e.text(v)
	return tidy(text)
}

func tidy(text string) string {
	lines := strings.Split(strings.TrimSpace(text[:min(len(text), maxText)]), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.ToValidUTF8(strings.Join(lines, "\n"), "")
}
