package callrisk

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

const maxOptionDepth = 3

var (
	// optionKeys hold further arguments. Other objects are data, where a key called force means nothing.
	optionKeys = effect.Words("options opts flags params parameters args arguments config settings input request extra")
	// deletingFlags raise any tool. The others mean something else on one that reads, as force does for a cache.
	deletingFlags = effect.Words("delete purge destroy wipe erase")
	forcingFlags  = effect.Words(`force forced hard permanent permanently overwrite cascade prune mirror drop truncate clobber discard
		skiptrash bypasstrash dropexisting dropifexists allowforce removevolumes removeorphans`)
	// afterForce are the words that make force harmless.
	afterForce    = effect.Words("refresh reload fresh fetch color colors colour json ascii https ssl tls lowercase uppercase")
	forcingValues = effect.Words("hard force overwrite")
	modeKeys      = effect.Words("mode type strategy")
	forcingWords  = effect.Words("-f -D --force --force-with-lease --hard --delete --mirror --prune --purge")
	refKeys       = effect.Words("refspec refspecs ref refs branch")
)

func (j *judge) readFlags(args object, depth int) {
	for _, m := range args.members {
		name := keyWords(m.key)
		if len(name) == 0 || !isOn(m.value) {
			continue
		}
		if evidence := j.flagEvidence(m, name); evidence != "" {
			j.found.Raise(risk.Destructive, evidence)
		}
		if m.value.Kind() == '{' && optionKeys[name[len(name)-1]] && depth < maxOptionDepth {
			options := readObject(m.value)
			if options.tooLarge {
				j.unread(fmt.Sprintf("the call has more than %d options", maxMembers))
			}
			j.readFlags(options, depth+1)
		}
	}
}

// flagEvidence says why an argument that is on makes the call destructive, or returns "".
func (j *judge) flagEvidence(m member, name []string) string {
	acts := j.tool.Category != risk.Read && !j.tool.isBrowserAction()
	isSwitch := m.value.Kind() == 't' || len(name) == 1 && m.value.Kind() != '{' && m.value.Kind() != '[' || isTrueInText(m)
	forces := forcingFlags[strings.Join(name, "")] || slices.Contains([]string{"force", "hard", "overwrite"}, name[0]) &&
		!slices.ContainsFunc(name, func(word string) bool { return afterForce[word] })
	if isSwitch && (deletingFlags[name[0]] || acts && forces) {
		return excerpt(strings.Join(name, "_")) + " is on"
	}
	last := name[len(name)-1]
	if !acts || !modeKeys[last] && !optionKeys[last] && !refKeys[last] {
		return ""
	}
	given, _ := texts(m.value)
	for _, text := range given {
		switch {
		case modeKeys[last] && forcingValues[strings.ToLower(strings.TrimSpace(text))]:
			return fmt.Sprintf("%s is %s", last, strings.ToLower(strings.TrimSpace(text)))
		case refKeys[last] && j.named("push") && (strings.HasPrefix(text, "+") || strings.HasPrefix(text, ":") || hasForcingWord(text)):
			return "the push forces or deletes a branch"
		case optionKeys[last] && len(j.tool.roles().Programs) == 0 && hasForcingWord(text):
			return last + " holds a flag that forces or deletes"
		}
	}
	return ""
}

func isTrueInText(m member) bool {
	return len(m.value) <= len(`"true"`) && slices.Contains([]string{`"true"`, `"yes"`, `"1"`, "1"}, strings.ToLower(string(m.value)))
}

func hasForcingWord(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if flag, _, _ := strings.Cut(word, "="); forcingWords[flag] {
			return true
		}
	}
	return false
}

// named reports whether the tool's name has one of the words.
func (j *judge) named(wanted ...string) bool {
	return slices.ContainsFunc(words(j.tool.Name), func(word string) bool { return slices.Contains(wanted, word) })
}

var (
	pathKeys = effect.Words("path file filename filepath source src uri url cwd dir directory")
	kindKeys = effect.Words("kind resource type")
)

// readPaths finds a call that reaches for a well-known file of secrets, or for a Kubernetes Secret.
func (j *judge) readPaths() {
	showsNamesOnly := j.tool.Category == risk.Read && j.named("list", "ls", "tree", "info", "stat", "exists")
	for _, file := range j.textsUnder(pathKeys) {
		if parsed, err := url.Parse(file); err == nil && parsed.Scheme == "file" {
			file = parsed.Path
		} else if err == nil && parsed.Host != "" {
			continue
		}
		if !showsNamesOnly && effect.HoldsCredentials(file) {
			j.signalSecrets("a path leads to credentials: " + excerpt(file))
		}
	}
	for _, kind := range j.textsUnder(kindKeys) {
		isSecret := func(word string) bool { return word == "secret" || word == "secrets" }
		// A manifest may well mention one, but is no kind's name.
		if !strings.Contains(strings.TrimSpace(kind), "\n") && slices.ContainsFunc(words(strings.ToLower(kind)), isSecret) {
			j.signalSecrets("the kind of resource is Secret")
		}
	}
}

var targetKeys = effect.Words("path file filename filepath destination dest target")

// readTargets finds a write to git's hooks or configuration, after which even git status runs what the writer chose.
func (j *judge) readTargets() {
	writes := j.tool.Category == risk.Write
	if j.certain {
		writes = j.found.Category == risk.Write
	}
	if !writes || j.tool.isBrowserAction() {
		return
	}
	for _, file := range j.textsUnder(targetKeys) {
		parts := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return r == '/' || r == '\\' })
		isUserConfig := strings.Contains(path.Join("/", path.Join(parts...))+"/", "/.config/git/")
		if slices.Contains(parts, ".git") || slices.Contains(parts, ".gitconfig") || isUserConfig {
			j.found.Raise(risk.Execute, "it writes to git's hooks or configuration: "+excerpt(file))
		}
	}
}

func (j *judge) signalSecrets(evidence string) {
	j.found.Signal(risk.SignalReturnsSecrets)
	if j.secrets == "" {
		j.secrets = evidence
	}
}
