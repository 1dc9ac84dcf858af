package shellrisk

import (
	"slices"
	"strings"

	"toolgate/proxy/internal/effect"
)

var (
	findOperators = effect.Words(`-a -o -and -or -not -print -print0 -prune -quit -ls -empty -depth -xdev -mount -follow -true -false
		-readable -writable -executable -nouser -nogroup -daystart -L -H -P -E`)
	findTests = effect.Words(`-name -iname -path -ipath -wholename -regex -iregex -regextype -lname -type -xtype -size -perm -user -group
		-maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -links -inum -samefile -printf`)
	findRunners = effect.Words("-exec -execdir -ok -okdir")
)

// readFindExpression is needed because find's arguments are a language of their own.
func (c *invocation) readFindExpression(args []word) {
	var names []word
	for i := 0; i < len(args); i++ {
		arg := args[i]
		c.checkComputed(arg)
		switch {
		case !isFlag(arg):
			c.operands = append(c.operands, arg)
		case findTests[arg.text] && i+1 < len(args):
			i++
			c.checkComputed(word{mayBeFlag: args[i].several && args[i].mayBeFlag})
			names = append(names, word{text: args[i].text, several: true})
		case findRunners[arg.text]:
			i += c.readFindCommand(arg.text, args[i+1:])
		case findOperators[arg.text]:
			c.Flags = append(c.Flags, arg.text)
		default:
			c.noteFlag(arg.text)
		}
	}
	if len(c.inner) > 0 {
		c.checkCredentials(slices.Concat(names, c.operands))
	}
}

// readFindCommand returns how many arguments belong to the command.
func (c *invocation) readFindCommand(runner string, args []word) int {
	end := 0
	for end < len(args) && args[end].text != ";" && (args[end].text != "+" || end == 0 || args[end-1].text != "{}") {
		// A computed word could be the semicolon, and leave the rest to find.
		// BusyBox also ends the command at any plus sign, and BSD at any word that starts with a semicolon.
		mayEnd := !args[end].literal || args[end].text == "+" || strings.HasPrefix(args[end].text, ";")
		c.checkComputed(word{mayBeFlag: mayEnd})
		end++
	}
	if end > 0 {
		words := slices.Clone(args[:end])
		// BSD's -execdir puts no ./ before a file's name.
		replacePlaceholder(words, "{}", strings.HasSuffix(runner, "dir"))
		for i := range words {
			words[i].several = words[i].several || words[i].text == "{}"
		}
		c.inner = append(c.inner, words)
	}
	return end + 1
}
