package main

// .ci/add-release copies this file into a release's source, so it may use nothing from the other test files.

import (
	"flag"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var writeCommandLine = flag.String("write-command-line", "", "the file in which to record the command line, for a release")

// restriction ends a fact that forbids something. It may go away in a later release, but may not appear.
const restriction = " (restriction)"

func TestTheCommandLineCanBeListed(t *testing.T) {
	facts := currentCommandLine(t)
	for _, want := range []string{
		"toolgate classify -H: flag", "toolgate serve --data: reads TOOLGATE_DATA", "variable FLY_APP_NAME: read",
	} {
		if !slices.Contains(facts, want) {
			t.Fatalf("%q is not listed", want)
		}
	}
	if *writeCommandLine == "" {
		return
	}
	if err := os.WriteFile(*writeCommandLine, []byte(strings.Join(facts, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func currentCommandLine(t *testing.T) []string {
	facts := append(commandLineFacts(t, new(commands)), variablesInSource(t, os.DirFS("../.."))...)
	slices.Sort(facts)
	return slices.Compact(facts)
}

// commandLineFacts lists what a script can rely on, one fact to a line. Each spelling of a command
// or flag has lines of its own, so one that is renamed and keeps its old name as an alias loses none.
func commandLineFacts(t *testing.T, grammar any) []string {
	parser, err := kong.New(grammar, kong.Name("toolgate"), kong.DefaultEnvars("TOOLGATE"))
	if err != nil {
		t.Fatal(err)
	}
	return commandFacts("toolgate", parser.Model.Node)
}

func commandFacts(path string, command *kong.Node) []string {
	facts := []string{path + ": command"}
	if command.Parent != nil && command.Parent.DefaultCmd == command {
		facts = append(facts, path+": runs by default")
	}
	for i, argument := range command.Positional {
		facts = append(facts, valueFacts(fmt.Sprintf("%s <%d>", path, i+1), "argument", argument)...)
	}
	for _, option := range slices.Concat(command.AllFlags(false)...) {
		for _, spelling := range spellingsOf(option) {
			facts = append(facts, valueFacts(path+" "+spelling, "flag", option.Value)...)
			for _, variable := range option.Envs {
				facts = append(facts, path+" "+spelling+": reads "+variable, "variable "+variable+": read")
			}
		}
	}
	for _, child := range command.Children {
		for _, name := range append([]string{child.Name}, child.Aliases...) {
			facts = append(facts, commandFacts(path+" "+name, child)...)
		}
	}
	return facts
}

func spellingsOf(option *kong.Flag) []string {
	spellings := []string{"--" + option.Name}
	for _, alias := range option.Aliases {
		spellings = append(spellings, "--"+alias)
	}
	if option.Short != 0 {
		spellings = append(spellings, "-"+string(option.Short))
	}
	switch negation := option.Tag.Negatable; negation {
	case "":
	case "_": // kong's mark for the usual prefix
		spellings = append(spellings, "--no-"+option.Name)
	default:
		spellings = append(spellings, "--"+negation)
	}
	return spellings
}

func valueFacts(subject, role string, value *kong.Value) []string {
	kind := value.Target.Kind().String()
	if value.Target.Kind() == reflect.Slice {
		kind = "list"
		if value.Tag.Sep != -1 {
			kind += " split at " + string(value.Tag.Sep)
		}
	}
	facts := []string{subject + ": " + role, fmt.Sprintf("%s: %s, default %q", subject, kind, value.Default)}
	if value.Required {
		facts = append(facts, subject+": required"+restriction)
	}
	if value.Enum != "" {
		facts = append(facts, subject+": only listed values"+restriction)
		for _, accepted := range value.EnumSlice() {
			facts = append(facts, fmt.Sprintf("%s: accepts %q", subject, accepted))
		}
	}
	return facts
}

var variableLiteral = regexp.MustCompile(`^"(TOOLGATE|FLY)_[A-Z0-9_]+"$`)

// variablesInSource finds the variables that the program names itself, outside the parser of its flags.
func variablesInSource(t *testing.T, source fs.FS) []string {
	var facts []string
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (strings.HasSuffix(path, "test") || path == "cmd/bench" || path == "bin" || path == ".git") {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(path, -1, len(text)), text, nil, 0)
		for {
			_, kind, literal := tokens.Scan()
			if kind == token.EOF {
				return nil
			}
			if variableLiteral.MatchString(literal) {
				facts = append(facts, "variable "+strings.Trim(literal, `"`)+": read")
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return facts
}
