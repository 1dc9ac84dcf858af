package secrets

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// MaskForRecord is MaskJSON for what is stored. It also masks values whose name only suggests a
// secret, which would be too little to deny a call or to change a result.
func MaskForRecord(raw []byte) []byte {
	masked, _ := (&masker{forRecord: true}).maskJSON(raw, 0)
	return masked
}

const credentialsName = "credentials"

var (
	credentialWords = []string{credentialsName, "credential", "creds", "cred", "secrets"}
	// keyKinds are the words that make a "key" a secret one.
	keyKinds  = regexp.MustCompile(`(?i)(access|app|auth|client|encryption|licen[cs]e|master|signing|ssh|subscription)[-_. ]?key$`)
	directory = regexp.MustCompile(`^(/|~/|\.\.?/|[A-Za-z]:[\\/]|\\\\)[\pL\pN /\\._@~-]*$`)
)

// suggestsASecret goes by a name's last word, so that "smtpPass" is a secret and "bypass" is none.
func suggestsASecret(name, value string) bool {
	const shortestPIN, shortestToken = 4, 8
	if isPlaceholder(value) {
		return false
	}
	switch word := lastWord(name); word {
	case "pass", "pw", "passcode", "password", "passwd", "secret", "mnemonic", "psk", "jwt":
		return true
	case "pwd":
		return !strings.EqualFold(name, word) || !directory.MatchString(value)
	case "pin", "otp", "totp":
		return len(value) >= shortestPIN
	case "token", "auth", "bearer":
		return len(value) >= shortestToken && !strings.HasPrefix(value, "0x") && !handleNames.MatchString(name)
	case "key":
		return keyKinds.MatchString(name)
	default:
		return slices.Contains(credentialWords, word)
	}
}

func holdsCredentials(name string) bool { return slices.Contains(credentialWords, lastWord(name)) }

// lastWord returns the end of a name in snake, kebab or camel case, in lower case and without a final number.
func lastWord(name string) string {
	name = strings.TrimRightFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	start := len(name)
	for start > 0 && 'a' <= name[start-1] && name[start-1] <= 'z' {
		start--
	}
	inCapitals := start == len(name)
	for start > 0 && 'A' <= name[start-1] && name[start-1] <= 'Z' {
		start--
		if !inCapitals {
			break
		}
	}
	return strings.ToLower(name[start:])
}

// credentialScope follows the nesting of objects, since all that is within "credentials" is secret whatever its own name.
type credentialScope struct {
	// depth counts the open objects from the one that holds credentials, and is 0 outside it.
	depth int
	// inList says that the object which has just closed held credentials, as the next one of a list then does.
	inList bool
}

func (s *credentialScope) open(holdsCredentials bool) {
	if holdsCredentials || s.inList || s.depth > 0 {
		s.depth++
	}
}

func (s *credentialScope) close() {
	s.inList = s.depth == 1
	s.depth = max(0, s.depth-1)
}

// nameFor returns the name by which a string or a number is judged.
func (s *credentialScope) nameFor(name string, isName bool) string {
	s.inList = false
	switch {
	case isName:
		return ""
	case s.depth > 0:
		return credentialsName
	}
	return name
}
