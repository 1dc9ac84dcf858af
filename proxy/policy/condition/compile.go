// Package condition compiles and runs the CEL expressions of a policy, more
// strictly than stock CEL does. It knows nothing of verdicts or of how a
// policy is written.
package condition

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
)

// Subject is what a condition is about, which settles the names it may use.
type Subject uint8

// The subjects.
const (
	Tool Subject = iota
	Resource
	Prompt
)

// ErrUnknown says that the answer depends on arguments that are not known.
var ErrUnknown = errors.New("the arguments it reads are not known")

// SyntaxError is a fault in an expression.
type SyntaxError struct {
	Character int // counted from 0
	Message   string
}

func (e *SyntaxError) Error() string { return e.Message }

// Condition is a compiled expression. It is safe for concurrent use.
type Condition struct {
	Source     string
	Reads      []Path // the arguments that it names
	Literals   []Literal
	MatchesSQL bool // it appears to search SQL as text

	program cel.Program
	outline outline
	uses    map[string]bool
}

// Uses reports whether the condition names a variable, such as args or tool.category.
func (c *Condition) Uses(variable string) bool { return c.uses[variable] }

var environments = sync.OnceValues(func() (map[Subject]*cel.Env, error) {
	texts := cel.ListType(cel.StringType)
	args := cel.Variable("args", cel.MapType(cel.StringType, cel.DynType))
	// Dotted names make a misspelt field an error when the policy is checked.
	variables := map[Subject][]cel.EnvOption{
		Tool: {
			args, cel.Variable("tool.name", cel.StringType), cel.Variable("tool.category", cel.StringType),
			cel.Variable("tool.risk", cel.StringType), cel.Variable("tool.signals", texts),
		},
		Resource: {cel.Variable("uri", cel.StringType)},
		Prompt:   {args, cel.Variable("prompt.name", cel.StringType)},
	}
	envs := map[Subject]*cel.Env{}
	for subject, options := range variables {
		options = append(options,
			cel.Variable("agent.name", cel.StringType), cel.Variable("member.email", cel.StringType),
			cel.Variable("member.groups", texts), cel.Variable("now", cel.TimestampType),
			cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true), cel.EnableErrorOnBadPresenceTest(true),
			cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
			cel.Macros(givenMacro()))
		env, err := cel.NewEnv(append(append(options, helpers()...), strictOperators()...)...)
		if err != nil {
			return nil, fmt.Errorf("setting up CEL: %w", err)
		}
		if envs[subject], err = withPrograms(env); err != nil {
			return nil, err
		}
	}
	return envs, nil
})

func (s Subject) names() string {
	own := map[Subject]string{
		Tool: "args, tool.name, tool.category, tool.risk, tool.signals", Resource: "uri", Prompt: "args, prompt.name",
	}
	return own[s] + ", agent.name, member.email, member.groups and now"
}

// Compile checks an expression. A fault in it is a *SyntaxError.
func Compile(source string, subject Subject) (*Condition, error) {
	envs, err := environments()
	if err != nil {
		return nil, err
	}
	env := envs[subject]
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, syntaxError(source, issues.Errors()[0], subject)
	}
	if result := checked.OutputType(); result.Kind() != types.BoolKind && result.Kind() != types.DynKind {
		return nil, &SyntaxError{Message: fmt.Sprintf("it returns %s, not true or false", result)}
	}
	c := &Condition{Source: source}
	tree := checked.NativeRep()
	c.Reads, c.MatchesSQL = inspect(tree)
	c.Literals = literalsIn(tree)
	c.uses = map[string]bool{}
	for _, reference := range tree.ReferenceMap() {
		c.uses[reference.Name] = true
	}
	c.outline.read(tree.Expr(), true)
	constant := readsNothing(tree)
	if err := checkDialects(tree); err != nil {
		return nil, err
	}
	if err := makeStrict(tree); err != nil {
		return nil, err
	}
	c.program, err = env.PlanProgram(tree, cel.CostTracking(costs{}), cel.CostLimit(maxCost))
	if err != nil {
		return nil, &SyntaxError{Message: err.Error()}
	}
	if constant {
		holds, err := c.Holds(&Input{})
		c.outline.never = err == nil && !holds
	}
	return c, nil
}

func syntaxError(source string, issue *cel.Error, subject Subject) error {
	message := strings.TrimSuffix(issue.Message, " (in container '')")
	message, _, _ = strings.Cut(message, " expecting {")
	switch {
	case strings.ContainsAny(source, "“”‘’"):
		message += "; type straight quotes, not curly ones"
	case strings.ContainsAny(message, "\u00a0\u202f\u3000\u200b"):
		message += "; that is a no-break or invisible space, so type a plain one"
	case strings.HasPrefix(message, "undeclared reference"):
		message += "; here a condition can read " + subject.names() + ", and text goes in quotes"
	case strings.HasPrefix(message, "undefined field"):
		message += "; " + programFields
	case strings.Contains(message, "at: '= "):
		message += "; compare with =="
	}
	character := max(issue.Location.Column(), 0)
	lines := strings.SplitAfter(source, "\n")
	for _, line := range lines[:min(max(issue.Location.Line()-1, 0), len(lines))] {
		character += len([]rune(line))
	}
	return &SyntaxError{character, message}
}

// Holds runs the condition.
func (c *Condition) Holds(in *Input) (bool, error) {
	out, _, err := c.program.Eval((*activation)(in))
	if err != nil {
		return false, explain(err)
	}
	if types.IsUnknown(out) {
		return false, ErrUnknown
	}
	holds, ok := out.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it returned %s, not true or false", typeName(out))
	}
	return bool(holds), nil
}

// explain rewords CEL's errors, and cuts them since they may quote arguments.
func explain(err error) error {
	const longest = 200
	message := err.Error()
	if key, missing := strings.CutPrefix(message, "no such key: "); missing {
		return fmt.Errorf("the argument %.80q is missing", key)
	}
	switch {
	case strings.Contains(message, "cost limit exceeded"):
		return errors.New("the arguments are too large for it to be checked within the cost limit")
	case strings.HasPrefix(message, "no such overload"):
		return errors.New("an argument is not of the type that it expects")
	default:
		return fmt.Errorf("%.*s", longest, message)
	}
}
