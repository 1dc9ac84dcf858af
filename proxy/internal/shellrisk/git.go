package shellrisk

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/risk"
)

// gitRemoteAccess lets pass only a remote that has a name, since a URL can run a program or take the work anywhere.
func gitRemoteAccess(c *invocation) risk.Category {
	for i, operand := range c.operands {
		switch {
		case i > 0 && strings.HasPrefix(operand.text, "+"):
			c.Raise(risk.Destructive, "is "+c.program.name+" with a forced refspec")
		case !operand.literal, i == 0 && strings.ContainsAny(operand.text, ":/"):
			c.Raise(risk.Execute, "is "+c.program.name+" with a URL or a computed name")
		}
	}
	return ""
}

// gitRemoteShow takes every operand as a remote.
func gitRemoteShow(c *invocation) risk.Category {
	if slices.ContainsFunc(c.operands, func(remote word) bool { return !remote.literal || strings.ContainsAny(remote.text, ":/") }) {
		c.Raise(risk.Execute, "is git remote show with a URL or a computed name")
	}
	return ""
}

// gitBlame moves the last word of "-- file revision" before the dashes, where it can be a flag.
func gitBlame(c *invocation) risk.Category {
	if c.hasMoreOperandsThan(1) {
		for _, operand := range c.operands {
			c.checkComputed(operand)
		}
	}
	return ""
}

func gitFetch(c *invocation) risk.Category {
	namesDestination := func(refspec word) bool { return strings.Contains(refspec.text, ":") }
	if c.has("-p", "--prune") && len(c.operands) > 1 && slices.ContainsFunc(c.operands[1:], namesDestination) {
		c.Raise(risk.Destructive, "is "+c.program.name+" that can prune local branches")
	}
	return gitRemoteAccess(c)
}

func gitPush(c *invocation) risk.Category {
	if slices.ContainsFunc(c.operands, func(operand word) bool { return strings.HasPrefix(operand.text, ":") }) {
		c.Raise(risk.Destructive, "is git push that deletes a branch")
	}
	return gitRemoteAccess(c)
}

var fileName = regexp.MustCompile(`^[./:]|/$|[*?\[ ]|\.[A-Za-z]\w*$`)

// gitCheckout discards changes if it is given files.
func gitCheckout(c *invocation) risk.Category {
	namesFile := slices.ContainsFunc(c.operands, func(operand word) bool { return fileName.MatchString(operand.text) })
	if c.pastDashes || c.hasMoreOperandsThan(1) || (namesFile && !c.has("-b")) {
		c.Raise(risk.Destructive, "is git checkout of files, which discards their changes")
	}
	return ""
}

func gitRestore(c *invocation) risk.Category {
	if c.has("--staged", "-S") {
		return risk.Write
	}
	return ""
}

func gitClean(c *invocation) risk.Category {
	if c.has("-n", "--dry-run") && c.Category == "" {
		return risk.Read
	}
	return ""
}
