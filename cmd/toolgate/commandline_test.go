package main

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheCommandLineIsCompatibleWithEveryRelease(t *testing.T) {
	current := currentCommandLine(t)
	forEachRelease(t, func(t *testing.T, folder string) {
		released := strings.Split(strings.TrimSpace(string(readFile(t, filepath.Join(folder, "commandline.txt")))), "\n")
		for _, problem := range commandLineBreaks(released, current) {
			t.Error(problem)
		}
	})
}

func commandLineBreaks(released, current []string) []string {
	var problems []string
	for _, fact := range released {
		subject, detail, _ := strings.Cut(fact, ": ")
		acceptsAnything := strings.HasPrefix(detail, "accepts ") && !slices.Contains(current, subject+": only listed values"+restriction)
		if !slices.Contains(current, fact) && !strings.HasSuffix(fact, restriction) && !acceptsAnything {
			problems = append(problems, "no longer true: "+fact)
		}
	}
	for _, fact := range current {
		if !strings.HasSuffix(fact, restriction) || slices.Contains(released, fact) {
			continue
		}
		subject, detail, _ := strings.Cut(fact, ": ")
		command := subject[:strings.LastIndex(subject, " ")]
		wasReleased := slices.Contains(released, subject+": flag") || slices.Contains(released, subject+": argument")
		if wasReleased || (strings.HasPrefix(detail, "required") && slices.Contains(released, command+": command")) {
			problems = append(problems, "new: "+fact)
		}
	}
	return problems
}

// withOneFlag lists the facts of a program that has one command, whose one flag is a string field with the given tag.
func withOneFlag(t *testing.T, commandTag, flagTag string) []string {
	command := reflect.StructOf([]reflect.StructField{{Name: "Mode", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(flagTag)}})
	program := reflect.StructOf([]reflect.StructField{{Name: "Sync", Type: command, Tag: reflect.StructTag(`cmd:"" ` + commandTag)}})
	return commandLineFacts(t, reflect.New(program).Interface())
}

func TestCommandLineBreaksAreFound(t *testing.T) {
	for name, test := range map[string]struct{ commandBefore, commandAfter, flagBefore, flagAfter, want string }{
		"renamed command":          {commandAfter: `name:"copy"`, want: "toolgate sync: command"},
		"removed command alias":    {commandBefore: `aliases:"s"`, want: "toolgate s: command"},
		"no longer the default":    {commandBefore: `default:"withargs"`, want: "runs by default"},
		"removed flag":             {flagAfter: `kong:"-"`, want: "--mode: flag"},
		"removed hidden flag":      {flagBefore: `hidden:""`, flagAfter: `kong:"-"`, want: "--mode: flag"},
		"removed short name":       {flagBefore: `short:"m"`, want: "-m: flag"},
		"removed flag alias":       {flagBefore: `aliases:"style"`, want: "--style: flag"},
		"changed default":          {flagBefore: `default:"a"`, flagAfter: `default:"b"`, want: `default "a"`},
		"added default":            {flagAfter: `default:"b"`, want: `default ""`},
		"renamed variable":         {flagAfter: `env:"TOOLGATE_STYLE"`, want: "reads TOOLGATE_MODE"},
		"variable lost in renames": {flagAfter: `name:"style" aliases:"mode"`, want: "reads TOOLGATE_MODE"},
		"now required":             {flagAfter: `required:""`, want: "--mode: required"},
		"new required flag":        {flagBefore: `kong:"-"`, flagAfter: `required:""`, want: "--mode: required"},
		"new required argument":    {flagBefore: `kong:"-"`, flagAfter: `arg:""`, want: "<1>: required"},
		"removed value":            {flagBefore: `default:"a" enum:"a,b"`, flagAfter: `default:"a" enum:"a"`, want: `accepts "b"`},
		"values now limited":       {flagBefore: `default:"a"`, flagAfter: `default:"a" enum:"a"`, want: "only listed values"},

		"renamed command with an alias": {commandAfter: `name:"copy" aliases:"sync"`},
		"renamed flag with an alias":    {flagAfter: `name:"style" aliases:"mode" env:"TOOLGATE_STYLE,TOOLGATE_MODE"`},
		"new optional flag":             {flagBefore: `kong:"-"`, flagAfter: `default:"a" enum:"a,b"`},
		"no longer required":            {flagBefore: `required:""`},
		"values no longer limited":      {flagBefore: `default:"a" enum:"a,b"`, flagAfter: `default:"a"`},
	} {
		t.Run(name, func(t *testing.T) {
			before := withOneFlag(t, test.commandBefore, test.flagBefore)
			after := withOneFlag(t, test.commandAfter, test.flagAfter)
			wantProblem(t, commandLineBreaks(before, after), test.want)
		})
	}
}

func TestAChangedFlagTypeOrNegationIsFound(t *testing.T) {
	before := commandLineFacts(t, new(struct {
		Size   string
		Signup bool `negatable:""`
	}))
	after := commandLineFacts(t, new(struct {
		Size   int
		Signup bool
	}))
	wantProblem(t, commandLineBreaks(before, after), "--size: string")
	wantProblem(t, commandLineBreaks(before, after), "--no-signup: flag")
}

func TestAVariableThatIsNoLongerReadOutsideTheParserIsFound(t *testing.T) {
	reading := &fstest.MapFile{Data: []byte(`package web; var mode = os.Getenv("TOOLGATE_MODE")`)}
	before := variablesInSource(t, fstest.MapFS{"web/mode.go": reading})
	after := variablesInSource(
		t,
		fstest.MapFS{"web/mode_test.go": reading, "web/mode.go": {Data: []byte(`package web // "TOOLGATE_MODE"`)}},
	)
	wantProblem(t, commandLineBreaks(before, after), "variable TOOLGATE_MODE")
	wantProblem(t, commandLineBreaks(before, withOneFlag(t, "", "")), "")
}
