package secrets

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolgate/proxy/wire"
)

// NotKept stands for a value that a team chose not to record. It holds Marker,
// so that whatever treats masked values as unknown does so for this too.
const NotKept = Marker + " not kept"

const (
	namedKind = "named-secret"
	// maxNesting bounds JSON within strings within JSON.
	maxNesting = 3
)

var (
	secretNames = []string{
		"password",
		"passwd",
		"passphrase",
		"secret",
		"secretkey",
		"secretaccesskey",
		"apikey",
		"privatekey",
		"accesstoken",
		"authtoken",
		"apitoken",
		"refreshtoken",
		"sessiontoken",
		"bearertoken",
		"authorization",
		"cookie",
		"cvv",
		"cvc",
		"passwords",
		"passwordconfirmation",
		"dbpass",
		"dbpwd",
	}
	separators = strings.NewReplacer("_", "", "-", "", " ", "")
	binaryData = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9+/]{1000}`) })
)

func isPlaceholder(value string) bool {
	return slices.Contains([]string{"", "true", "false", Marker, NotKept}, value)
}

func namesASecret(name, value string) bool {
	if name == "" {
		return false
	}
	name = strings.ToLower(name)
	if strings.ContainsAny(name, "_- ") {
		name = separators.Replace(name)
	}
	for _, ending := range secretNames {
		if strings.HasSuffix(name, ending) {
			return !isPlaceholder(value)
		}
	}
	// A bare "pwd" is as often a working directory.
	if name == "pwd" {
		return value != "" && !strings.ContainsAny(value, `/\[`)
	}
	// A bare "token" is as often a coin's symbol or address.
	return name == "token" && len(value) >= 16 && !strings.HasPrefix(value, "0x") && !strings.Contains(value, " ")
}

// MaskJSON masks the secrets in the strings of raw, and returns the kind of the
// first, or raw itself and "". All else keeps its bytes. It also takes the start
// of a document, and searches what is no JSON at all as text.
func MaskJSON(raw []byte) (masked []byte, kind string) { return new(masker).maskJSON(raw, 0) }

// masker holds the choices of one pass over a document, and what it has found.
type masker struct {
	pacer
	// forRecord also masks values whose name only suggests a secret.
	forRecord bool
	// found gets each secret, if it is set.
	found func(secret string)
}

func (m *masker) note(secret string) {
	if m.found != nil {
		m.found(secret)
	}
}

func (m *masker) isSecret(name, value string) bool {
	return namesASecret(name, value) || (m.forRecord && suggestsASecret(name, value))
}

func (m *masker) maskJSON(raw []byte, nesting int) (masked []byte, kind string) {
	// label says what a member called "value" holds, as in {"name":"DB_PASSWORD","value":…}.
	var name, label string
	var credentials credentialScope
	copied := 0
	isJSON := true
	replace := func(from, to int, text, found string) {
		masked = append(append(masked, raw[copied:from]...), wire.String(text)...)
		copied = to
		kind = cmp.Or(kind, found)
	}
	for at := 0; at < len(raw) && m.proceed(1); at++ {
		switch c := raw[at]; {
		case c == '"':
			end, text := readString(raw, at)
			isName := bytes.HasPrefix(bytes.TrimLeft(raw[end:], " \t\r\n"), []byte(":"))
			name = credentials.nameFor(name, isName)
			if clean, found := m.maskValue(name, text, nesting); found != "" {
				replace(at, end, clean, found)
			}
			at = end - 1
			switch {
			case isName && strings.EqualFold(text, "value") && m.isSecret(label, text):
				name = label
			case isName:
				name = text[max(0, len(text)-64):]
			case strings.EqualFold(name, "name"), strings.EqualFold(name, "key"):
				label = text[max(0, len(text)-64):]
			}
		case c == '{':
			label = name
			credentials.open(m.forRecord && holdsCredentials(name))
		case c == '}':
			name = ""
			label = ""
			credentials.close()
		case c == '-' || isDigit(c):
			end := len(raw) - len(bytes.TrimLeft(raw[at:], "0123456789+-.eE"))
			number := string(raw[at:end])
			if found := m.kindOfNumber(credentials.nameFor(name, false), number); found != "" {
				m.note(number)
				replace(at, end, Marker, found)
			}
			at = end - 1
		case !strings.ContainsRune("[]:, \t\r\ntruefalsn", rune(c)):
			isJSON = false
		}
	}
	if kind == "" {
		masked = raw
	} else {
		masked = append(masked, raw[copied:]...)
	}
	if !isJSON {
		text, found := m.maskFrom(string(masked), 0)
		return []byte(text), cmp.Or(kind, found)
	}
	return masked, kind
}

func (m *masker) kindOfNumber(name, number string) string {
	switch {
	case len(number) >= 15 && strings.Contains(strings.ToLower(name), "card") && len(findCards(number)) > 0:
		return cardKind
	case len(number) >= 3 && m.isSecret(name, number):
		return namedKind
	}
	return ""
}

// readString decodes the string that opens at a quote, as far as it goes.
func readString(raw []byte, open int) (end int, text string) {
	escaped := false
	for end = open + 1; end < len(raw) && raw[end] != '"'; end++ {
		if raw[end] == '\\' {
			escaped = true
			end++
		}
	}
	inner := raw[open+1 : min(end, len(raw))]
	end = min(end+1, len(raw))
	if escaped {
		// A cut may have split an escape, of which the longest is a pair of \uXXXX.
		for cut := 0; cut <= min(12, len(inner)); cut++ {
			if decoded, ok := wire.AsString([]byte(`"` + string(inner[:len(inner)-cut]) + `"`)); ok {
				return end, decoded
			}
		}
	}
	return end, string(inner)
}

func (m *masker) maskValue(name, text string, nesting int) (masked, kind string) {
	switch {
	case m.isSecret(name, text):
		m.note(text)
		kind = m.kindOf(text)
		return Marker, cmp.Or(kind, namedKind)
	case len(text) < shortestSecret, (name == "data" || name == "blob") && binaryData().MatchString(text):
		return text, ""
	case nesting < maxNesting && (text[0] == '{' || text[0] == '[') && wire.Value(text).IsValid():
		inner, kind := m.maskJSON([]byte(text), nesting+1)
		return string(inner), kind
	case name == "" || strings.ContainsAny(text, " \n"):
		return m.maskFrom(text, 0)
	}
	// Many rules know a key only by the name in front of it.
	return m.maskFrom(name+"="+text, len(name)+1)
}

// kindOf names the first secret in a text that has been noted as a whole.
func (m *masker) kindOf(text string) string {
	quiet := masker{pacer: m.pacer}
	_, kind := quiet.maskFrom(text, 0)
	m.pacer = quiet.pacer
	return kind
}

// KeysOnly returns an object with each value replaced by NotKept. Of anything else it returns nothing.
func KeysOnly(raw []byte) []byte {
	object := wire.AsObject(raw)
	if object == nil {
		return nil
	}
	for i := range object {
		object[i].Name, _ = MaskText(object[i].Name)
		object[i].Value = wire.String(NotKept)
	}
	return object.JSON()
}
