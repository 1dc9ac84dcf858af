// Package clientconfig reads and writes what people keep in their MCP clients:
// configuration files, and the commands that start servers. It is pure, and runs nothing.
package clientconfig

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// part is literal text, or the name of an environment variable.
type part struct {
	text     string
	variable bool
}

// word is one argument of a command. It can only ever be printed as one.
type word []part

var (
	plainText    = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)
	shellName    = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::\?)?\})`)
	assignment   = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	nameBreakers = regexp.MustCompile(`\W+`)
)

// Quote makes text one word of a POSIX shell.
func Quote(text string) string {
	if plainText.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func literal(text string) word { return word{{text: text}} }

func variable(name string) word {
	name = strings.Trim(nameBreakers.ReplaceAllString(name, "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "VALUE_" + name
	}
	return word{{text: name, variable: true}}
}

func (w word) plus(more word) word {
	w = slices.Clone(w)
	for _, p := range more {
		if last := len(w) - 1; last >= 0 && !w[last].variable && !p.variable {
			w[last].text += p.text
		} else if p.text != "" {
			w = append(w, p)
		}
	}
	return w
}

// text returns the word with its variables as ${NAME}.
func (w word) text() (text string) {
	for _, p := range w {
		if p.variable {
			p.text = "${" + p.text + "}"
		}
		text += p.text
	}
	return text
}

// variables names those that a person has to set.
func (w word) variables() (names []string) {
	for _, p := range w {
		if p.variable && p.text != "HOME" && p.text != "PWD" {
			names = append(names, p.text)
		}
	}
	return names
}

func (w word) quoted() (text string) {
	for i, p := range w {
		switch {
		case !p.variable:
			text += Quote(p.text)
		case p.text == "HOME" && i == 0 && (len(w) == 1 || (w[1].text[0] == '/' && plainText.MatchString(w[1].text))):
			text += "~"
		default:
			text += `"${` + p.text + `:?}"` // the shell stops if it is not set
		}
	}
	if text == "" {
		return "''"
	}
	return text
}

// withHome reads a leading ~ as the home folder.
func withHome(w word) word {
	if len(w) > 0 && !w[0].variable && (w.text() == "~" || strings.HasPrefix(w[0].text, "~/")) {
		return variable("HOME").plus(literal(w[0].text[1:])).plus(w[1:])
	}
	return w
}

// errHidden is for characters that a terminal would act on, or that would disguise a command.
var errHidden = errors.New("The command contains a line break or an invisible character, so it is not safe to paste into a terminal.")

func hasHidden(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// split reads a command as a shell would, but leaves Windows paths their backslashes.
func split(line string) (words []word, err error) {
	line = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\t", " ", "\u00a0", " ").Replace(strings.TrimSpace(line))
	var current word
	var quote byte
	open := false
	for line = strings.TrimPrefix(line, "$ ") + " "; line != ""; {
		char := line[0]
		size := 1
		next := literal(line[:1])
		switch name := shellName.FindStringSubmatch(line); {
		case char == quote:
			quote = 0
			next = nil
		case quote == '\'':
		case char == '\\' && len(line) > 2 &&
			(strings.ContainsAny(line[1:2], "\"$`") || (quote == 0 && strings.ContainsAny(line[1:2], " '()&;|"))):
			size = 2
			next = literal(line[1:2])
		case name != nil:
			size = len(name[0])
			next = word{{text: name[1] + name[2], variable: true}}
		case char == '`',
			strings.HasPrefix(line, "$("),
			strings.HasPrefix(line, "${"),
			quote == 0 && strings.ContainsAny(line[:1], ";|&<>\n"):
			return nil, errors.New(
				"Give one command with its arguments. For pipes, && or substitutions, put them in a script or in sh -c '…'.",
			)
		case quote != 0:
		case char == '"', char == '\'':
			quote = char
			next = nil
		case char == ' ':
			if open {
				words = append(words, withHome(current))
			}
			current = nil
			open = false
			line = line[1:]
			continue
		}
		current = current.plus(next)
		open = true
		line = line[size:]
	}
	if quote != 0 {
		return nil, errors.New("The command has a quote that is not closed.")
	}
	return words, nil
}
