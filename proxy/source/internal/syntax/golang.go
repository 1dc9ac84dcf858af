package syntax

import (
	"fmt"
	"go/ast"
	goparser "go/parser"
	gotoken "go/token"
	"path"
	"strconv"
)

type goConverter struct {
	builder
	positions *gotoken.File
	depth     int
}

// ParseGo reads Go. The file's top scope holds only its own part of the package.
func ParseGo(name string, source []byte) (*File, error) {
	files := gotoken.NewFileSet()
	parsed, err := goparser.ParseFile(files, name, source, goparser.SkipObjectResolution)
	if err != nil {
		return nil, fmt.Errorf("it is not valid Go: %w", err)
	}
	file := newFile(name, Go)
	for _, imported := range parsed.Imports {
		module, _ := strconv.Unquote(imported.Path.Value)
		local := path.Base(module)
		if imported.Name != nil {
			local = imported.Name.Name
		}
		file.Imports[local] = Import{Module: module}
	}
	c := &goConverter{builder: builder{scope: file.Top}, positions: files.File(parsed.FileStart)}
	c.walk(parsed)
	return file, nil
}

func (c *goConverter) walk(root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			c.locate(n)
			c.scope.bind(n.Name.Name, c.function(n.Name.Name, n.Type, n.Body))
		case *ast.TypeSpec:
			c.scope.bind(n.Name.Name, c.expression(n.Type))
		case *ast.ValueSpec:
			for i, value := range n.Values[:min(len(n.Values), len(n.Names))] {
				c.scope.bind(n.Names[i].Name, c.expression(value))
			}
		case *ast.AssignStmt:
			c.assignment(n)
		case *ast.RangeStmt:
			c.loop(n)
		case *ast.ReturnStmt:
			if len(n.Results) > 0 {
				c.returns(c.expressions(n.Results)[0])
			}
		case ast.Expr:
			c.expression(n)
		default:
			return true
		}
		return false
	})
}

func (c *goConverter) locate(n ast.Node) { c.line = int32(c.positions.Line(n.Pos())) }

func (c *goConverter) assignment(n *ast.AssignStmt) {
	for i, value := range c.expressions(n.Rhs) {
		name, isName := n.Lhs[min(i, len(n.Lhs)-1)].(*ast.Ident)
		switch {
		case !isName:
		case value.Kind == Call && value.Target.LastName() == "append" && len(value.Items) > 0 && value.Items[0].LastName() == name.Name:
			c.scope.add(name.Name, value.Items[1:]...)
		default:
			c.scope.bind(name.Name, value)
		}
	}
}

func (c *goConverter) loop(n *ast.RangeStmt) {
	defer c.block()()
	pair := c.node(Element, "entry", c.expression(n.X))
	for i, variable := range []ast.Expr{n.Key, n.Value} {
		if name, isName := variable.(*ast.Ident); isName {
			c.scope.bind(name.Name, c.node(Index, "", pair, c.node(Scalar, strconv.Itoa(i), nil)))
		}
	}
	c.walk(n.Body)
}

func (c *goConverter) function(name string, signature *ast.FuncType, body *ast.BlockStmt) *Node {
	function, end := c.open(Function, name)
	defer end()
	function.Items = c.fields(signature.Params, function)
	for _, parameter := range function.Items {
		c.scope.bind(parameter.Text, parameter)
	}
	if body != nil {
		c.walk(body)
	}
	return function
}

func (c *goConverter) fields(list *ast.FieldList, owner *Node) (made []*Node) {
	for _, field := range list.List {
		names := field.Names
		if len(names) == 0 {
			names = []*ast.Ident{{}}
		}
		for _, name := range names {
			parameter := c.node(Parameter, name.Name, owner)
			parameter.Type = c.expression(field.Type)
			if field.Tag != nil {
				parameter.Doc, _ = strconv.Unquote(field.Tag.Value)
			}
			made = append(made, parameter)
		}
	}
	return made
}

func (c *goConverter) expressions(list []ast.Expr) []*Node {
	made := make([]*Node, len(list))
	for i, e := range list {
		made[i] = c.expression(e)
	}
	return made
}

func (c *goConverter) expression(e ast.Expr) *Node {
	c.depth++
	defer func() { c.depth-- }()
	if e == nil || c.depth > 2*maxNesting {
		return c.other()
	}
	c.locate(e)
	line := c.line
	made := c.convert(e)
	made.Line = line
	return made
}

func (c *goConverter) convert(e ast.Expr) *Node {
	switch e := e.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil {
			return c.text(text)
		}
		return c.node(Scalar, e.Value, nil)
	case *ast.Ident:
		if e.Name == "true" || e.Name == "false" {
			return c.node(Scalar, e.Name, nil)
		}
		return c.node(Name, e.Name, nil)
	case *ast.SelectorExpr:
		return c.node(Member, e.Sel.Name, c.expression(e.X))
	case *ast.CallExpr:
		return c.call(e)
	case *ast.CompositeLit:
		return c.composite(e, c.expression(e.Type))
	case *ast.BinaryExpr:
		operands := c.expressions([]ast.Expr{e.X, e.Y})
		if e.Op == gotoken.ADD {
			return c.node(Concat, "", nil, operands...)
		}
	case *ast.FuncLit:
		return c.function("", e.Type, e.Body)
	case *ast.StructType:
		class := c.node(Class, "", nil)
		class.Members = c.fields(e.Fields, class)
		return class
	case *ast.ArrayType:
		return c.node(Slice, "", c.expression(e.Elt))
	case *ast.MapType:
		return c.node(Slice, "map", c.expression(e.Value))
	case *ast.IndexExpr:
		return c.node(Index, "", c.expression(e.X), c.expression(e.Index))
	case *ast.IndexListExpr:
		return c.node(Index, "", c.expression(e.X), c.expressions(e.Indices)...)
	case *ast.ParenExpr:
		return c.expression(e.X)
	case *ast.UnaryExpr:
		return c.expression(e.X)
	case *ast.StarExpr:
		return c.expression(e.X)
	}
	return c.other()
}

func (c *goConverter) call(e *ast.CallExpr) *Node {
	call := c.node(Call, "", c.expression(e.Fun), c.expressions(e.Args)...)
	if last := len(call.Items) - 1; e.Ellipsis.IsValid() && last >= 0 {
		call.Items[last] = c.node(Spread, "", call.Items[last])
	}
	return call
}

// composite takes the type from outside, since the items of a list or a map may leave theirs out.
func (c *goConverter) composite(e *ast.CompositeLit, typ *Node) *Node {
	c.locate(e)
	made := c.node(Object, "", typ)
	for _, item := range e.Elts {
		var key *Node
		if pair, keyed := item.(*ast.KeyValueExpr); keyed {
			key = c.expression(pair.Key)
			item = pair.Value
			if key.Kind == Name && typ.Kind != Slice {
				key.Kind = String
			}
		}
		value := c.item(item, typ)
		if key == nil {
			made.Kind = List
			made.Items = append(made.Items, value)
		} else {
			made.Fields = append(made.Fields, Field{key, value})
		}
	}
	return made
}

func (c *goConverter) item(item ast.Expr, holder *Node) *Node {
	if inner, isComposite := item.(*ast.CompositeLit); isComposite && inner.Type == nil && holder.Kind == Slice {
		return c.composite(inner, holder.Target)
	}
	return c.expression(item)
}
