package syntax

import (
	"slices"
	"strings"
)

// parser reads the expressions of JavaScript and Python, which differ in little that matters here.
type parser struct {
	builder
	tokens []token
	python bool
	depth  int
}

func (p *parser) at(offset int) token {
	if offset < len(p.tokens) {
		return p.tokens[offset]
	}
	return token{}
}

func (p *parser) peek() token { return p.at(0) }
func (p *parser) more() bool  { return len(p.tokens) > 0 }

func (p *parser) next() token {
	t := p.peek()
	if p.more() {
		p.tokens = p.tokens[1:]
		p.line = t.line
	}
	return t
}

func (p *parser) accept(texts ...string) bool {
	if !slices.ContainsFunc(texts, p.peek().is) {
		return false
	}
	p.next()
	return true
}

// inside reads a group's tokens, with step taking as many as it understands each time.
func (p *parser) inside(group token, step func()) {
	outer := p.tokens
	p.tokens = group.children
	for p.more() {
		before := len(p.tokens)
		step()
		if len(p.tokens) == before {
			p.next()
		}
	}
	p.tokens = outer
}

// eachItem is inside for items with commas between them. What step leaves of an item is skipped.
func (p *parser) eachItem(group token, step func()) {
	p.inside(group, func() {
		if !p.peek().is(",") {
			step()
		}
		for p.more() && !p.accept(",") {
			p.next()
		}
	})
}

var (
	infixes  = strings.Fields("- * / % ** // == != === !== < > <= >= & | ^ << in instanceof is not")
	prefixes = strings.Fields("! - + ~ ++ -- await new typeof void delete yield not throw")
)

func (p *parser) expression() *Node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > 2*maxNesting {
		return p.other()
	}
	value := p.operations()
	switch {
	case !p.python && p.accept("?"):
		first := p.expression()
		p.accept(":")
		return p.node(Either, "", nil, first, p.expression())
	case p.python && p.peek().is("if"):
		p.next()
		p.operations()
		if p.accept("else") {
			return p.node(Either, "", nil, value, p.expression())
		}
	case !p.python && p.accept("="):
		assigned := p.expression()
		if value.Kind == Name || value.Kind == Member {
			p.assign(p.scope.declaring(value.Text), value, assigned)
		}
		return assigned
	}
	return value
}

// operations reads operators from left to right, since only joining and falling back have a meaning here.
func (p *parser) operations() *Node {
	value := p.operand()
	for {
		switch {
		case p.accept("+"):
			value = p.extend(value, Concat)
		case p.accept("||", "??"), p.python && p.accept("or", "|"):
			value = p.extend(value, Either)
		case p.accept("&&"), p.python && p.accept("and"):
			value = p.operand()
		case !p.python && p.accept("as", "satisfies"):
			p.skipType()
		case p.accept(infixes...):
			p.operand()
			value = p.other()
		default:
			return value
		}
	}
}

func (p *parser) extend(value *Node, kind Kind) *Node {
	if value.Kind != kind {
		value = p.node(kind, "", nil, value)
	}
	value.Items = append(value.Items, p.operand())
	return value
}

func (p *parser) operand() *Node {
	for p.accept(prefixes...) {
		continue
	}
	value := p.primary()
	// A chain is as deep as it is long, for those who walk the tree.
	for range maxNesting {
		line := value.Line
		switch t := p.peek(); {
		case t.is("?.") && p.at(1).kind == groupToken, !p.python && p.accept("!", "++", "--"):
			p.accept("?.")
		case p.accept(".", "?."):
			name := p.next()
			value = p.node(Member, name.text, value)
		case t.opens("("):
			value = p.call(value, p.next(), line)
		case t.opens("["):
			value = p.node(Index, "", value, p.items(p.next())...)
		case !p.python && t.is("<") && p.skipTypeArguments():
		case !p.python && value.Kind == Name && t.line == line && (t.kind == templateToken || t.kind == textToken):
			value = p.primary() // a tag such as dedent
		default:
			return value
		}
	}
	return value
}

var scalars = map[string]string{
	"true": "true", "True": "true", "false": "false", "False": "false", "null": "null", "None": "null", "undefined": "null",
}

func (p *parser) primary() *Node {
	if !p.python {
		if function := p.javaScriptFunction(); function != nil {
			return function
		}
	}
	t := p.peek()
	if t.kind == markToken || t.kind == endToken || t.opens(indented) {
		return p.other()
	}
	p.next()
	switch {
	case t.kind == textToken || t.kind == templateToken:
		return p.joinedText(t)
	case t.kind == numberToken:
		return p.node(Scalar, t.text, nil)
	case t.opens("{"):
		return p.object(t)
	case t.kind == groupToken:
		return p.bracketed(t)
	case scalars[t.text] != "":
		return p.node(Scalar, scalars[t.text], nil)
	case p.python && t.text == "lambda":
		for p.more() && !p.accept(":") {
			p.next()
		}
		p.expression()
		return p.other()
	}
	return p.node(Name, t.text, nil)
}

// joinedText reads a string or a template, and in Python those that follow it.
func (p *parser) joinedText(t token) *Node {
	joined := p.node(Concat, "", nil)
	for {
		if t.kind == textToken {
			joined.Items = append(joined.Items, p.text(t.text))
		}
		for _, part := range t.children {
			if part.kind == textToken {
				joined.Items = append(joined.Items, p.text(part.text))
			} else {
				joined.Items = append(joined.Items, p.bracketed(part))
			}
		}
		if kind := p.peek().kind; !p.python || kind != textToken && kind != templateToken {
			break
		}
		t = p.next()
	}
	if len(joined.Items) == 1 {
		return joined.Items[0]
	}
	return joined
}

func (p *parser) bracketed(group token) *Node {
	isComma := func(t token) bool { return t.is(",") }
	list := p.node(List, "", nil)
	list.Items = p.items(group)
	switch {
	case len(list.Items) == 0:
	case list.Items[0].Kind == Mapped && p.python:
		return list.Items[0]
	case group.opens("(") && (!p.python || !slices.ContainsFunc(group.children, isComma)):
		return list.Items[len(list.Items)-1]
	}
	return list
}

func (p *parser) items(group token) (items []*Node) {
	if p.python && slices.ContainsFunc(group.children, func(t token) bool { return t.is("for") }) {
		return []*Node{p.comprehension(group)}
	}
	p.eachItem(group, func() { items = append(items, p.item()) })
	return items
}

func (p *parser) item() *Node {
	if !p.python && p.accept("...") || p.python && p.accept("*") {
		return p.node(Spread, "", p.expression())
	}
	return p.expression()
}

func (p *parser) call(callee *Node, arguments token, line int32) *Node {
	call := p.node(Call, "", callee)
	call.Line = line
	if !p.python || slices.ContainsFunc(arguments.children, func(t token) bool { return t.is("for") }) {
		call.Items = p.items(arguments)
		return p.noteCall(call)
	}
	p.eachItem(arguments, func() {
		switch {
		case p.at(1).is("="):
			key := p.text(p.next().text)
			p.next()
			call.Fields = append(call.Fields, Field{key, p.expression()})
		case p.accept("**"):
			call.Fields = append(call.Fields, Field{Value: p.expression()})
		default:
			call.Items = append(call.Items, p.item())
		}
	})
	return p.noteCall(call)
}

func (p *parser) object(group token) *Node {
	object := p.node(Object, "", nil)
	p.eachItem(group, func() {
		switch {
		case p.accept("...", "**"):
			object.Fields = append(object.Fields, Field{Value: p.expression()})
		case p.python:
			key := p.expression()
			if p.accept(":") {
				object.Fields = append(object.Fields, Field{key, p.expression()})
			}
		default:
			object.Fields = append(object.Fields, p.property(false))
		}
	})
	// An object that is under a key, or is given to a call that is, can go by that key.
	for _, field := range object.Fields {
		if field.Value.Kind == Object && field.Key != nil {
			field.Value.Items = []*Node{field.Key}
		}
		if value := field.Value; value.Kind == Call && len(value.Items) == 1 && value.Items[0].Kind == Object && field.Key != nil {
			value.Items[0].Items = []*Node{field.Key}
		}
	}
	return object
}
