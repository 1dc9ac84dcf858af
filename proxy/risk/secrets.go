package risk

import (
	"regexp"
	"slices"
)

var (
	// withheldValues is how a definition says that the secrets themselves stay behind.
	withheldValues = regexp.MustCompile(`(?i)\b(?:names?|keys?|metadata) only\b|\bonly (?:[\w']+ ){0,3}(?:names|metadata)\b|` +
		`\b(?:not|never|without|no|excluding) (?:[\w']+ ){0,4}values?\b|\b(?:masked|redacted|obfuscated)\b|` +
		`\bvalues? (?:\w+ ){0,2}(?:not|never|hidden|omitted)\b`)
	// optionalValues undoes that: the caller can ask for them.
	optionalValues = regexp.MustCompile(`(?i)\bunless\b|\bby default\b|\bun(?:masked|redacted)\b`)
)

// returnedSecrets quotes the words that say the tool hands back a credential, or returns "".
func (r *analysis) returnedSecrets(does finding) string {
	evidence := r.returnedCredential(does)
	if evidence == "" || !withheldValues.MatchString(r.text) {
		return evidence
	}
	if optionalValues.MatchString(r.text) || slices.ContainsFunc(r.inputs, input.unmasks) {
		return evidence
	}
	return ""
}

// returnedCredential finds a credential that a verb returns: not one that it takes, and not a word that describes another noun.
func (r *analysis) returnedCredential(does finding) string {
	describesOnly := false
	for i, s := range r.prose {
		at := openingVerb(s)
		if at < 0 || i > 0 && s.words[at].lemma != "return" || isNegated(s, at) {
			continue
		}
		if found := r.secretReturnedBy(s, at); found >= 0 {
			return s.quote(at, found+1)
		}
		describesOnly = describesOnly || i == 0 && slices.ContainsFunc(actionAt(s, at).object, isDescriptionOfThing)
	}
	if describesOnly || !r.nameReturnsSecret(does) {
		return ""
	}
	return excerpt(r.name.source)
}

func (in input) unmasks() bool {
	return says(in.name.words, "reveal", "unmask", "unmasked", "decrypt", "decryption") ||
		says(in.name.words, "show", "include", "with") && says(in.name.words, "value", "values", "secret")
}

func isDescriptionOfThing(w word) bool {
	return says([]word{w}, "metadata", "name", "status", "count", "schema", "example", "sample", "template", "random", "fortune")
}

// secretReturnedBy finds a credential among the objects of the verb at a place, or returns -1.
func (r *analysis) secretReturnedBy(s phrase, verb int) int {
	inObject := true
	for i := verb + 1; i < len(s.words); i++ {
		w := s.words[i]
		switch {
		case w.text == "including":
			inObject = !isNegated(s, i)
		case w.is(preposition|subordinator|negation) && w.text != "of" && w.text != "as" && w.gap != '-', isDescriptionOfThing(w):
			inObject = false
		case inObject && endsNounPhrase(s, i) && r.handsOver(s, s.words[verb], i):
			return i
		}
	}
	return -1
}

func endsNounPhrase(s phrase, at int) bool {
	if at+1 == len(s.words) {
		return true
	}
	next := s.words[at+1]
	return next.is(preposition|conjunction|subordinator) || next.gap == ',' || next.gap == ':' || next.aside != s.words[at].aside ||
		isParticiple(next) || isAdverb(next) ||
		says([]word{next}, "value", "values", "yaml", "file", "content", "contents", "set", "available")
}

func (r *analysis) nameReturnsSecret(does finding) bool {
	name := r.name
	if at := name.find(preposition); at > 0 {
		name.words = name.words[:at]
	}
	verb := word{entry: entry{lemma: "get"}}
	if at := slices.IndexFunc(name.words, func(w word) bool { return w.sense != notAVerb && w.text != "access" }); at >= 0 {
		verb = name.words[at]
	} else if does.category() != Read || r.openingSays("information", "about", "check", "validate", "verify") {
		return false
	}
	head := len(name.words) - 1
	for head > 0 && (name.words[head].start == verb.start || says(name.words[head:head+1], "value", "values", "tool", "all")) {
		head--
	}
	if head < 0 || (verb.sense <= querying) != (does.category() == Read) {
		return false
	}
	// An "env" is as often a place to deploy to.
	if says(name.words[head:head+1], "env", "printenv", "environ") {
		return returnsThings(verb) && !r.openingSays("environments", "deployment", "virtual", "conda")
	}
	return r.handsOver(name, verb, head)
}

func returnsThings(verb word) bool {
	return says([]word{verb}, "get", "list", "read", "fetch", "retrieve", "return", "show", "view", "display", "print", "dump", "export",
		"reveal", "obtain", "find", "search", "lookup", "download", "decrypt", "access", "pull", "extract")
}

// handsOver reports whether a verb gives the caller the credential whose last word is at a place.
func (r *analysis) handsOver(s phrase, verb word, at int) bool {
	switch kind := credentialAt(s, at); {
	case kind == noCredential:
		return false
	case says([]word{verb}, "create", "generate", "regenerate", "rotate", "issue", "refresh", "mint"):
		return kind == issuedCredential
	case kind != plainCredential && (says(r.name.words, "list", "search") || says(s.words[:at], "list", "search")):
		// Stores of secrets list names and dates, unless they say otherwise.
		return returnsThings(verb) && r.openingSays("value", "values", "plaintext", "decrypted")
	}
	return returnsThings(verb)
}

// credentialKind says when a credential's value comes back.
type credentialKind uint8

const (
	noCredential     credentialKind = iota
	plainCredential                 // whenever it is read or listed
	storedCredential                // when it is read
	issuedCredential                // when it is read or made
)

func credentialAt(s phrase, at int) credentialKind {
	is := func(wanted ...string) bool { return says(s.words[at:at+1], wanted...) }
	follows := func(wanted ...string) bool { return at > 0 && says(s.words[at-1:at], wanted...) }
	switch {
	case is("variable", "variables", "var", "vars") && follows("environment", "env", "config", "ci", "cd"),
		is("envvars", "dotenv", "password", "passphrase", "cookie", "mnemonic", "kubeconfig", "privatekey"),
		is("string", "uri", "url", "urls") && follows("connection"),
		is("phrase") && follows("seed", "recovery", "mnemonic"),
		is("key", "keys") && follows("private"):
		return plainCredential
	case is("secret", "credential", "creds"),
		is("key", "keys") && follows("secret", "signing", "encryption", "master"),
		is("code") && follows("recovery", "backup", "otp", "totp"):
		return storedCredential
	case is("apikey", "jwt"),
		is("key", "keys") && follows("api", "access", "account", "role", "auth"),
		is("token") && follows("api", "access", "auth", "authentication", "authorization", "bearer", "refresh", "oauth",
			"session", "jwt", "bot"):
		return issuedCredential
	}
	return noCredential
}
