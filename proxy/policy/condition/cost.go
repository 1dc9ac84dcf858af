package condition

import (
	"regexp"
	"regexp/syntax"
	"sync"
	"weak"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	maxCost      = 1_000_000 // for one condition; a step of CEL costs 1
	bytesPerStep = 64
	// These let one condition parse two programs of the largest size, or some hundreds of short ones.
	stepsPerParse      = 2000
	stepsPerParsedByte = 6
	// maxRegexWork bounds text length times pattern size. It is checked ahead
	// of a match because CEL charges only after one.
	maxRegexWork = 32 << 20
	// keptStepsPerByte keeps a policy's memory in proportion to its text.
	keptStepsPerByte = 4
)

// pattern stands for a regular expression's literal.
type pattern struct {
	types.String
	size int
	// kept is nil if counted repeats make the program far larger than its text. That one lasts only until memory is collected.
	kept *regexp.Regexp

	mu   sync.Mutex
	last weak.Pointer[regexp.Regexp]
}

func (p *pattern) compiled() *regexp.Regexp {
	if p.kept != nil {
		return p.kept
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	compiled := p.last.Value()
	if compiled == nil {
		compiled = regexp.MustCompile(string(p.String)) // it has compiled before
		p.last = weak.Make(compiled)
	}
	return compiled
}

func compilePattern(tree *ast.AST, literal ast.Expr) (ref.Val, error) {
	at, _ := tree.SourceInfo().GetOffsetRange(literal.ID())
	source, ok := literal.AsLiteral().(types.String)
	if !ok {
		return nil, &SyntaxError{int(at.Start), "matches takes a pattern written in the policy, in quotes"}
	}
	var program *syntax.Prog
	var compiled *regexp.Regexp
	parsed, err := syntax.Parse(string(source), syntax.Perl)
	if err == nil {
		program, err = syntax.Compile(parsed.Simplify())
	}
	if err == nil {
		compiled, err = regexp.Compile(string(source))
	}
	if err != nil {
		return nil, &SyntaxError{int(at.Start), err.Error()}
	}
	made := &pattern{String: source, size: len(program.Inst)}
	if made.size <= keptStepsPerByte*len(source) {
		made.kept = compiled
	}
	return made, nil
}

func matches(subject, against ref.Val) ref.Val {
	text, ok := subject.(types.String)
	if !ok {
		return types.NewErr("matches needs text, not %s", typeName(subject))
	}
	p := against.(*pattern)
	if longest := maxRegexWork / p.size; len(text) > longest {
		return types.NewErr("the text has %d bytes, and this pattern can be checked against at most %d", len(text), longest)
	}
	return types.Bool(p.compiled().MatchString(string(text)))
}

// costs charges each call for the data that it may have gone through.
type costs struct{}

func (costs) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	steps := 1
	switch function {
	case strictPrefix + overloads.Matches:
		if p, ok := args[1].(*pattern); ok {
			steps += weight(args[0]) * p.size / 2
		}
	case overloads.StartsWith, overloads.EndsWith:
		steps += weight(args[1])
	case strictPrefix + operators.Equals, strictPrefix + operators.NotEquals:
		steps += min(weight(args[0]), weight(args[1]))
	case strictPrefix + operators.In:
		if _, indexed := args[1].(*object); !indexed {
			steps += weight(args[1])
		}
	case sqlFunction, shellFunction:
		text, _ := args[0].(types.String)
		steps += stepsPerParse + stepsPerParsedByte*len(text)
	case operators.Add: // one more item in the result of map or filter
	case overloads.Size:
		if _, counted := args[0].(types.String); counted {
			steps += weight(args[0])
		}
	default:
		for _, arg := range args {
			steps += weight(arg)
		}
		steps += weight(result)
	}
	cost := uint64(steps)
	return &cost
}

func weight(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v) / bytesPerStep
	case types.Bytes:
		return len(v) / bytesPerStep
	case *object:
		return len(v.members) + v.bytes/bytesPerStep
	case list:
		return weight(v.Lister) + v.bytes/bytesPerStep
	case traits.Sizer:
		size, _ := v.Size().(types.Int)
		return int(size)
	default:
		return 0
	}
}
