package syntax

import (
	"slices"
	"strings"
)

// ParsePython reads Python.
func ParsePython(path string, source []byte) (*File, error) {
	tokens, err := lexPython(strings.ReplaceAll(string(source), "\r\n", "\n"), 1)
	if err != nil {
		return nil, err
	}
	file := newFile(path, Python)
	p := &parser{builder: builder{scope: file.Top}, python: true}
	p.inside(token{children: tokens}, p.pythonStatement)
	return file, nil
}

func (p *parser) pythonStatement() {
	switch t := p.peek(); {
	case t.opens(indented):
		p.inside(p.next(), p.pythonStatement)
	case t.is("@"), t.is("def"), t.is("class"), t.is("async") && p.at(1).is("def"):
		p.decorated()
	case t.kind == markToken, p.accept("async", "if", "elif", "else", "while", "with", "try", "except", "finally", "raise", "assert"):
	case t.is("import"), t.is("from"):
		p.pythonImport()
	case p.accept("for"):
		p.loopVariable()
	case p.accept("return", "yield"):
		p.returns(p.tuple(p.expression))
	default:
		p.pythonAssignment()
	}
}

// tuple reads one value, or several with commas and no brackets.
func (p *parser) tuple(read func() *Node) *Node {
	first := read()
	if !p.peek().is(",") {
		return first
	}
	list := p.node(List, "", nil, first)
	for p.accept(",") {
		list.Items = append(list.Items, read())
	}
	return list
}

func (p *parser) loopVariable() *Node {
	pattern := p.tuple(p.operand)
	p.accept("in")
	variable := p.node(Element, "key", p.operations())
	p.assign(p.scope, pattern, variable)
	return variable
}

// comprehension keeps the last of its loops.
func (p *parser) comprehension(group token) *Node {
	defer p.block()()
	mapped := p.node(Mapped, "", p.other(), p.other())
	at := slices.IndexFunc(group.children, func(t token) bool { return t.is("for") })
	p.inside(token{children: group.children[at:]}, func() {
		if p.accept("for") {
			mapped.Items[0] = p.loopVariable()
		}
	})
	p.eachItem(token{children: group.children[:at]}, func() { mapped.Target = p.expression() })
	return mapped
}

func (p *parser) pythonAssignment() {
	target := p.tuple(p.expression)
	var declared *Node
	if target.Kind != Other && p.peek().is(":") && !p.at(1).opens(indented) {
		p.next()
		declared = p.node(Parameter, target.Text, nil)
		declared.Type = p.expression()
	}
	var value *Node
	switch {
	case p.accept("+="):
		p.scope.add(target.LastName(), p.node(Spread, "", p.expression()))
	case p.accept("="):
		value = p.tuple(p.expression)
		p.assign(p.scope, target, value)
	}
	if class := p.scope.Owner; declared != nil && class != nil && class.Kind == Class {
		declared.Default = value
		class.Members = append(class.Members, declared)
	}
}

func (p *parser) pythonImport() {
	var line []token
	for p.more() && !p.peek().is(newline) && !p.peek().is(";") {
		if t := p.next(); t.kind == groupToken {
			line = append(line, t.children...)
		} else {
			line = append(line, t)
		}
	}
	at := max(slices.IndexFunc(line, func(t token) bool { return t.is("import") }), 0)
	var module strings.Builder
	for _, t := range line[min(1, at):at] {
		module.WriteString(t.text)
	}
	p.eachItem(token{children: line[at+1:]}, func() {
		var name strings.Builder
		local := ""
		for p.more() && !p.peek().is(",") && !p.peek().is("as") {
			local = p.next().text
			name.WriteString(local)
		}
		if p.accept("as") {
			local = p.next().text
		}
		p.scope.File.Imports[local] = Import{module.String(), name.String()}
		if at == 0 {
			p.scope.File.Imports[local] = Import{Module: name.String()}
		}
	})
}

// decorated reads a function or a class. Each decorator becomes a call of it, as it is in Python.
func (p *parser) decorated() {
	var decorators []*Node
	for p.accept("@") {
		decorators = append(decorators, p.operand())
		p.accept(newline)
	}
	p.accept("async")
	isClass := p.peek().is("class")
	if !p.accept("def", "class") {
		return
	}
	name := p.next().text
	if p.peek().opens("[") {
		p.next()
	}
	var made *Node
	if isClass {
		made = p.pythonClass(name)
	} else {
		made = p.pythonFunction(name)
	}
	bound := made
	for _, decorator := range decorators {
		p.node(Call, "", decorator, made).Line = made.Line
		if strings.HasSuffix(decorator.LastName(), "property") {
			bound = p.node(Call, "", made)
		}
	}
	p.scope.bind(name, bound)
}

func (p *parser) pythonClass(name string) *Node {
	var bases []*Node
	if p.peek().opens("(") {
		bases = p.items(p.next())
	}
	class, end := p.open(Class, name)
	defer end()
	class.Items = bases
	p.pythonBody(class)
	return class
}

func (p *parser) pythonFunction(name string) *Node {
	function, end := p.open(Function, name)
	defer end()
	p.eachItem(p.next(), func() {
		isRest := p.accept("*", "**", "/")
		t := p.peek()
		if isRest || t.kind != wordToken || t.is("self") || t.is("cls") {
			return
		}
		parameter := p.node(Parameter, p.next().text, function)
		function.Items = append(function.Items, parameter)
		if p.accept(":") {
			parameter.Type = p.expression()
		}
		if p.accept("=") {
			parameter.Default = p.expression()
		}
		p.scope.bind(parameter.Text, parameter)
	})
	if p.accept("->") {
		p.expression()
	}
	p.pythonBody(function)
	return function
}

func (p *parser) pythonBody(owner *Node) {
	p.accept(":")
	if p.peek().is("return") {
		p.pythonStatement()
	}
	if !p.peek().opens(indented) {
		return
	}
	body := p.next()
	if len(body.children) > 0 && body.children[0].kind == textToken {
		owner.Doc = body.children[0].text
	}
	p.inside(body, p.pythonStatement)
}
