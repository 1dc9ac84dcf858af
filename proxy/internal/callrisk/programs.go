package callrisk

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/internal/shellrisk"
	"toolgate/proxy/internal/sqlrisk"
	"toolgate/proxy/risk"
)

// maxProgramBytes bounds what is parsed for one call, however many texts it has.
const maxProgramBytes = 2 * sqlrisk.MaxBytes

var (
	posixShells = effect.Words("sh bash dash zsh")
	noteKeys    = effect.Words("description reason explanation justification")
)

func (j *judge) readPrograms() {
	named := j.tool.Named
	if j.tool.namesProgram() {
		program := risk.Program{Argument: strings.Join(named.Path, "."), Language: named.Language, Dialect: named.Dialect}
		j.readProgram(program, named.Path, true)
		return
	}
	roles := j.tool.roles()
	for _, program := range roles.Programs {
		if named != nil && program.Language == risk.LanguageSQL {
			program.Dialect = named.Dialect
			program.Foreign = false
		}
		j.readProgram(program, []string{program.Argument}, roles.OnlyRuns)
	}
	if len(roles.Programs) > 1 {
		j.distrust("several arguments could hold its program")
	}
	if roles.OnlyRuns {
		j.checkOtherArguments(roles)
	}
}

// readProgram takes in one argument's text. decides says that running it is all that the tool does.
func (j *judge) readProgram(program risk.Program, at []string, decides bool) {
	values, exact := j.args.at(at)
	values = slices.DeleteFunc(values, isEmpty)
	if len(values) == 0 {
		if decides {
			j.distrust("the argument " + excerpt(program.Argument) + " is missing")
		}
		return
	}
	if !exact {
		j.distrust("the argument " + excerpt(program.Argument) + " is given in another letter case")
	}
	budget := maxProgramBytes
	for _, value := range values {
		for _, text := range j.programTexts(program, value) {
			budget -= len(text) + 1
			if budget < 0 || len(text) > sqlrisk.MaxBytes {
				j.unread(fmt.Sprintf("the argument %s is longer than %d kB", excerpt(program.Argument), sqlrisk.MaxBytes>>10))
				return
			}
			j.readText(program, text)
		}
	}
	j.certain = j.certain || decides
}

func (j *judge) readText(program risk.Program, text string) {
	if j.mask != "" && strings.Contains(text, j.mask) {
		j.unknown = true
	}
	var found effect.Effect
	var err error
	if program.Language == risk.LanguageSQL {
		found, err = sqlrisk.Classify(text, sqlrisk.Dialect(program.Dialect))
	} else {
		found, err = shellrisk.Classify(text)
	}
	// In a related language, an unknown function or program says nothing.
	if program.Foreign && found.Category == risk.Execute {
		found.Category = ""
	}
	j.found.Include(found, "")
	if slices.Contains(found.Signals, risk.SignalReturnsSecrets) {
		j.signalSecrets("it reaches for credentials or the environment")
	}
	if err != nil && !program.Foreign {
		j.distrust(fmt.Sprintf("the argument %s cannot be parsed: %v", excerpt(program.Argument), err))
	}
}

// programTexts returns each way in which a server may run a value.
func (j *judge) programTexts(program risk.Program, value jsontext.Value) []string {
	parts, whole := texts(value)
	if !whole {
		j.distrust("the argument " + excerpt(program.Argument) + " is not text")
	}
	if len(parts) == maxItems {
		j.unread(fmt.Sprintf("the argument %s has %d items or more", excerpt(program.Argument), maxItems))
	}
	if program.Language == risk.LanguageSQL || len(parts) == 0 {
		return parts
	}
	if value.Kind() == '[' && strings.HasSuffix(strings.ToLower(program.Argument), "s") {
		return parts // a list of commands, and not the words of one
	}
	rest := j.furtherWords(program)
	if value.Kind() != '[' && len(rest) == 0 {
		return parts
	}
	// One server hands the words to the program, and another joins them for a shell.
	rest = append(parts[1:], rest...)
	quoted := make([]string, len(rest))
	for i, word := range rest {
		escaped, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			j.distrust("a word of the command cannot be read")
		}
		quoted[i] = cmp.Or(escaped, "''")
	}
	return slices.Compact([]string{parts[0] + " " + strings.Join(quoted, " "), parts[0] + " " + strings.Join(rest, " ")})
}

func (j *judge) furtherWords(program risk.Program) (rest []string) {
	if program.Rest == "" {
		return nil
	}
	values, exact := j.args.all(program.Rest)
	for _, value := range slices.DeleteFunc(values, isEmpty) {
		found, whole := texts(value)
		if !whole || !exact {
			j.distrust("the argument " + excerpt(program.Rest) + " is not a plain list of words")
		}
		rest = append(rest, found...)
	}
	return rest
}

// checkOtherArguments doubts a call with an argument that could change what its program does, such as env or stdin.
func (j *judge) checkOtherArguments(roles *risk.ArgumentRoles) {
	program := roles.Programs[0]
	for _, m := range j.args.members {
		if m.key == program.Argument || m.key == program.Rest || isEmpty(m.value) {
			continue
		}
		given, _ := texts(m.value)
		switch {
		case program.Language == risk.LanguageShell && m.key == "shell" && len(given) == 1 && isPOSIXShell(given[0]):
		case !slices.Contains(roles.Neutral, m.key):
			j.distrust("another argument may change what it does: " + excerpt(m.key))
		// Some servers paste a folder or a host into the line that they run.
		case program.Language == risk.LanguageShell && !noteKeys[m.key] && slices.ContainsFunc(given, hasShellSyntax):
			j.distrust("another argument holds shell syntax: " + excerpt(m.key))
		}
	}
}

func isPOSIXShell(name string) bool {
	return posixShells[path.Base(name)] && slices.Contains([]string{".", "/bin", "/usr/bin"}, path.Dir(name)) && name[0] != '.'
}

func hasShellSyntax(text string) bool {
	return strings.ContainsAny(text, ";&|`$<>()'\"\n") || strings.HasPrefix(text, "-")
}
