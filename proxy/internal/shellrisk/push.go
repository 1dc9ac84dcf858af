package shellrisk

import (
	"slices"
	"strings"

	"toolgate/proxy/internal/effect"
)

// plainPushFlags take no value and push no further branch.
var plainPushFlags = effect.Words(`-u --set-upstream -f --force --force-with-lease --force-if-includes -d --delete -q --quiet -v --verbose
	-n --dry-run --no-verify --verify --atomic --porcelain --progress --follow-tags`)

// MayPushTo reports whether the command is a git push to the branch, or could be one: a push that
// does not spell out its branches goes wherever the repository's state and configuration say.
func (c Command) MayPushTo(branch string) bool {
	if c.Program == "" || strings.HasPrefix(c.Program, "git-") {
		return true
	}
	if c.Program != "git" {
		return false
	}
	if c.Subcommand != "push" {
		// What the table does not know may be an alias or a way round, such as subtree push.
		return c.Category.Exceeds("write") && (!c.Literal || c.Subcommand == "" || slices.ContainsFunc(c.Args, mentionsPush))
	}
	at := slices.Index(c.Args, "push")
	if !c.Literal || at != 0 && (at != 2 || c.Args[0] != "-C") {
		return true
	}
	var operands []string
	for _, word := range c.Args[at+1:] {
		flag, _, _ := strings.Cut(word, "=")
		if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		} else if !plainPushFlags[flag] {
			return true
		}
	}
	return len(operands) < 2 || slices.ContainsFunc(operands[1:], func(refspec string) bool { return mayName(refspec, branch) })
}

func mentionsPush(word string) bool {
	return strings.Contains(word, "push") || strings.Contains(word, "send-pack")
}

func mayName(refspec, branch string) bool {
	destination := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], "+")
	destination = strings.TrimPrefix(strings.TrimPrefix(destination, "refs/"), "heads/")
	return destination == "" || strings.EqualFold(destination, "HEAD") || strings.ContainsAny(destination, "*@") ||
		strings.EqualFold(destination, branch)
}
