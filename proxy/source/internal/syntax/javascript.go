package syntax

import "slices"

// ParseJavaScript reads JavaScript or TypeScript.
func ParseJavaScript(path string, source []byte) (*File, error) {
	tokens, err := lexJavaScript(source)
	if err != nil {
		return nil, err
	}
	file := newFile(path, JavaScript)
	p := &parser{builder: builder{scope: file.Top}}
	p.inside(token{children: tokens}, p.javaScriptStatement)
	return file, nil
}

func (p *parser) javaScriptStatement() {
	switch t := p.peek(); {
	case t.opens("{"):
		defer p.block()()
		p.inside(p.next(), p.javaScriptStatement)
	case t.kind == markToken && !t.is("!"), p.accept("else", "try", "finally", "do", "case", "abstract", "declare"):
	case t.is("import") && !p.at(1).opens("(") && !p.at(1).is("."):
		p.javaScriptImport()
	case p.accept("export"):
		if p.accept("default") {
			p.scope.bind("default", p.declaration())
		}
	case t.is("const") && p.at(1).is("enum"):
		p.next()
	case p.accept("const", "let", "var"):
		p.variables()
	case p.accept("for"):
		p.javaScriptLoop()
	case p.accept("if", "while", "switch", "catch"):
		if p.peek().opens("(") {
			p.items(p.next())
		}
	case p.accept("return"):
		p.returns(p.expression())
	case (t.is("interface") || t.is("enum") || t.is("type")) && p.at(1).kind == wordToken:
		p.typeDeclaration()
	default:
		p.declaration()
	}
}

// declaration reads an expression, and binds it if it is a named function or class.
func (p *parser) declaration() *Node {
	declares := p.peek().is("function") || p.peek().is("class") || p.peek().is("async") && p.at(1).is("function")
	if !declares {
		return p.expression()
	}
	made := p.primary()
	p.scope.bind(made.Text, made)
	return made
}

func (p *parser) javaScriptImport() {
	var names [][2]string
	for p.next(); p.more() && p.peek().kind != textToken && !p.peek().is(";") && !p.peek().is("="); {
		switch t := p.next(); {
		case t.opens("{"):
			p.eachItem(t, func() {
				p.accept("type")
				original := p.next().text
				local := original
				if p.accept("as") {
					local = p.next().text
				}
				names = append(names, [2]string{local, original})
			})
		case t.is("as"):
			names = append(names, [2]string{p.next().text, ""})
		case t.kind == wordToken && !t.is("from") && !t.is("type"):
			names = append(names, [2]string{t.text, "default"})
		}
	}
	module := p.next().text
	for _, name := range names {
		p.scope.File.Imports[name[0]] = Import{module, name[1]}
	}
}

// pattern reads what is declared: a name, or a list or an object of them.
func (p *parser) pattern() *Node {
	t := p.next()
	made := p.node(Name, t.text, nil)
	if t.kind != groupToken {
		return made
	}
	made.Kind = List
	if t.opens("{") {
		made.Kind = Object
	}
	p.eachItem(t, func() {
		var field Field
		if !p.accept("...") && t.opens("{") {
			field.Key = p.text(p.peek().text)
			if p.at(1).is(":") {
				p.next()
				p.next()
			}
		}
		field.Value = p.pattern()
		if p.accept("=") {
			field.Value = p.node(Either, "", nil, field.Value, p.expression())
		}
		made.Fields = append(made.Fields, field)
		made.Items = append(made.Items, field.Value)
	})
	return made
}

func (p *parser) variables() {
	for more := true; more; more = p.accept(",") {
		pattern := p.pattern()
		if p.accept(":") {
			p.skipType()
		}
		if !p.accept("=") {
			continue
		}
		value := p.expression()
		if value.Kind != Call || value.Target.LastName() != "require" || len(value.Items) != 1 {
			p.assign(p.scope, pattern, value)
			continue
		}
		p.scope.File.Imports[pattern.Text] = Import{Module: value.Items[0].Text}
		for _, field := range pattern.Fields {
			p.scope.File.Imports[field.Value.Text] = Import{value.Items[0].Text, field.Named()}
		}
	}
}

func (p *parser) javaScriptLoop() {
	p.accept("await")
	if !p.peek().opens("(") {
		return
	}
	defer p.block()()
	p.eachItem(p.next(), func() {
		p.accept("const", "let", "var")
		pattern := p.pattern()
		overKeys := p.peek().is("in")
		if p.accept("of", "in") {
			variable := p.node(Element, "", p.expression())
			if overKeys {
				variable.Text = "key"
			}
			p.assign(p.scope, pattern, variable)
		}
	})
	if !p.peek().is("for") {
		p.javaScriptStatement()
	}
}

func (p *parser) typeDeclaration() {
	keyword := p.next().text
	name := p.next().text
	for p.more() && !p.peek().opens("{") && !p.peek().is("=") && !p.peek().is(";") {
		p.next()
	}
	if p.accept("=") {
		p.skipType()
		return
	}
	body := p.next()
	if keyword != "enum" {
		return
	}
	members := p.node(Object, "", nil)
	p.eachItem(body, func() {
		key := p.text(p.next().text)
		if p.accept("=") {
			members.Fields = append(members.Fields, Field{key, p.expression()})
		}
	})
	p.scope.bind(name, members)
}

// skipType passes over one type of TypeScript.
func (p *parser) skipType() {
	for more := true; more; {
		for p.accept("|", "&", "typeof", "keyof", "readonly", "new", "asserts", "-") {
			continue
		}
		if p.peek().kind == markToken {
			return
		}
		takesArguments := isParameterList(p.next())
		for p.peek().is(".") || p.peek().opens("[") && p.peek().line == p.line || p.peek().is("<") {
			if p.peek().is("<") && !p.skipAngles() {
				return
			}
			if p.accept(".") || p.peek().opens("[") {
				p.next()
			}
		}
		more = p.accept("|", "&", "is") || takesArguments && p.accept("=>")
	}
}

// isParameterList tells (a: A) from a type in brackets, such as (() => A).
func isParameterList(group token) bool {
	return group.opens("(") && (len(group.children) == 0 || slices.ContainsFunc(group.children, func(t token) bool { return t.is(":") }))
}

// angles returns the number of tokens up to the end of the angle brackets that start here, or 0.
func (p *parser) angles() int {
	const longest = 80
	depth := 0
	for i, t := range p.tokens[:min(len(p.tokens), longest)] {
		switch {
		case t.is("<"):
			depth++
		case t.is(">"):
			depth--
		case t.is(";"), t.is("&&"), t.is("||"):
			return 0
		}
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}

func (p *parser) skipAngles() bool {
	if !p.peek().is("<") {
		return false
	}
	count := p.angles()
	p.tokens = p.tokens[count:]
	return count > 0
}

// skipTypeArguments tells f<T>(x) from a comparison.
func (p *parser) skipTypeArguments() bool {
	count := p.angles()
	return count > 0 && p.at(count).opens("(") && p.skipAngles()
}

// javaScriptFunction reads a function or a class if one starts here.
func (p *parser) javaScriptFunction() *Node {
	start := p.tokens
	p.accept("async")
	p.skipAngles()
	switch t := p.peek(); {
	case p.accept("class"):
		return p.javaScriptClass()
	case p.accept("function"):
		p.accept("*")
		name := ""
		if p.peek().kind == wordToken {
			name = p.next().text
		}
		return p.method(name)
	case t.kind == wordToken && p.at(1).is("=>"), t.opens("(") && p.arrowFollows():
		return p.method("")
	}
	p.tokens = start
	return nil
}

func (p *parser) arrowFollows() bool {
	start := p.tokens
	p.next()
	if p.accept(":") {
		p.skipType()
	}
	follows := p.peek().is("=>")
	p.tokens = start
	return follows
}

var modifiers = []string{"public", "private", "protected", "readonly", "static", "override", "abstract", "async", "declare", "*"}

// method reads a function from its parameters on.
func (p *parser) method(name string) *Node {
	function, end := p.open(Function, name)
	defer end()
	p.skipAngles()
	parameters := p.next()
	if parameters.kind == wordToken {
		parameters.children = []token{parameters}
	}
	p.eachItem(parameters, func() { p.javaScriptParameter(function) })
	if p.accept(":") {
		p.skipType()
	}
	isArrow := p.accept("=>")
	if p.peek().opens("{") {
		p.inside(p.next(), p.javaScriptStatement)
	} else if isArrow {
		p.returns(p.expression())
	}
	return function
}

func (p *parser) javaScriptParameter(function *Node) {
	isMember := false
	for p.at(1).kind == wordToken && p.accept(modifiers...) {
		isMember = true
	}
	p.accept("...")
	pattern := p.pattern()
	parameter := p.node(Parameter, pattern.Text, function)
	function.Items = append(function.Items, parameter)
	p.assign(p.scope, pattern, parameter)
	if class := p.scope.Enclosing(Class); isMember && class != nil {
		class.Scope.bind(pattern.Text, parameter)
	}
	p.accept("?")
	if p.accept(":") {
		p.skipType()
	}
	if p.accept("=") {
		parameter.Default = p.expression()
	}
}

// property reads one member of an object or a class.
func (p *parser) property(inClass bool) Field {
	for slices.ContainsFunc(modifiers, p.peek().is) && p.at(1).kind != markToken && !p.at(1).opens("(") && p.at(1).kind != endToken {
		p.next()
	}
	isGetter := p.at(1).kind == wordToken && p.accept("get", "set")
	t := p.next()
	field := Field{Key: p.text(t.text)}
	if t.opens("[") {
		t.text = "("
		field.Key = p.bracketed(t)
	}
	p.accept("?", "!")
	if inClass && p.accept(":") {
		p.skipType()
	}
	switch {
	case p.accept(":", "="):
		field.Value = p.expression()
	case p.peek().opens("("), p.peek().is("<"):
		field.Value = p.method(field.Named())
	case inClass:
		return field
	default:
		field.Value = p.node(Name, t.text, nil)
	}
	if isGetter {
		field.Value = p.node(Call, "", field.Value)
	}
	return field
}

func (p *parser) javaScriptClass() *Node {
	name := ""
	if p.peek().kind == wordToken && !p.peek().is("extends") {
		name = p.next().text
	}
	var bases []*Node
	for p.more() && !p.peek().opens("{") {
		if p.skipAngles() {
			continue
		}
		if p.next().is("extends") && p.peek().kind == wordToken {
			base := p.node(Name, p.next().text, nil)
			for i := 0; i < maxNesting && p.accept("."); i++ {
				base = p.node(Member, p.next().text, base)
			}
			bases = append(bases, base)
		}
	}
	class, end := p.open(Class, name)
	defer end()
	class.Items = bases
	p.inside(p.next(), func() {
		if p.accept("@") {
			p.operand()
		} else if t := p.peek(); t.kind != markToken && !t.opens("{") {
			if member := p.property(true); member.Value != nil {
				class.Scope.bind(member.Named(), member.Value)
			}
		}
	})
	return class
}
