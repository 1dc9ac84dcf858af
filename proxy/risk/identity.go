package risk

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/unicode/norm"
)

// NamespaceCheck is what a registry namespace shows about a host.
type NamespaceCheck string

// The results of CheckNamespace.
const (
	// NamespaceUnverified is for a name that claims no domain of its own.
	NamespaceUnverified NamespaceCheck = ""
	NamespaceMatch      NamespaceCheck = "match"
	NamespaceMismatch   NamespaceCheck = "mismatch"
)

// CheckNamespace compares a registry name such as com.example/tools with the
// host name of the server's URL, which has no port.
func CheckNamespace(registryName, host string) NamespaceCheck {
	domain := namespaceDomain(registryName)
	host = asciiHost(host)
	if _, err := publicsuffix.EffectiveTLDPlusOne(domain); err != nil || host == "" {
		return NamespaceUnverified
	}
	switch {
	case within(host, domain):
		return NamespaceMatch
	case within(domain, "github.io"): // proves an account, which may host anywhere
		return NamespaceUnverified
	}
	return NamespaceMismatch
}

func namespaceDomain(registryName string) string {
	namespace, _, found := strings.Cut(strings.TrimSpace(registryName), "/")
	if !found {
		return ""
	}
	labels := strings.Split(namespace, ".")
	slices.Reverse(labels)
	return asciiHost(strings.Join(labels, "."))
}

func asciiHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		return ascii
	}
	return host
}

func within(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }

// Imitation is a name or host that could be taken for a well-known vendor's.
type Imitation struct {
	Vendor string `json:"vendor"`
	Reason string `json:"reason"`
}

// Lookalike reports whether a server's name or host name imitates a well-known
// vendor. Either may be empty. Using a vendor's name as it is spelt, as
// "github-tools" does, is no imitation: it says what the server works with.
func Lookalike(name, host string) (Imitation, bool) {
	const longest = 256
	name = clip(name, longest)
	host = asciiHost(clip(host, longest))
	shown, _ := idna.Punycode.ToUnicode(host)
	site, _ := publicsuffix.EffectiveTLDPlusOne(host)
	siteName, _, _ := strings.Cut(site, ".")
	if slices.ContainsFunc(vendors, func(v vendor) bool { return v.owns(host) && v.isIn(name) }) {
		return Imitation{}, false
	}
	for _, v := range vendors {
		if v.owns(host) {
			continue
		}
		key := strings.ToLower(v.name)
		for _, part := range slices.Concat(nameParts(shown), nameParts(name)) {
			if resembles(part, key) {
				return Imitation{v.name, "“" + excerpt(part) + "” is easily misread as “" + key + "”."}, true
			}
		}
		dressed := strings.Contains("."+host, "."+v.domains[0]+".") ||
			strings.HasPrefix(siteName+"-", strings.ReplaceAll(v.domains[0], ".", "-")+"-")
		if dressed && !strings.HasPrefix(site, v.domains[0]+".") ||
			slices.Contains(nameParts(siteName), key) && slices.Contains(nameParts(siteName), "official") {
			return Imitation{v.name, "The host is made to read like " + v.domains[0] + ", but belongs to " + excerpt(site) + "."}, true
		}
	}
	return Imitation{}, false
}

func (v vendor) owns(host string) bool {
	return slices.ContainsFunc(v.domains, func(domain string) bool { return within(host, domain) })
}

func (v vendor) isIn(name string) bool {
	return name == "" || strings.Contains(skeleton(strings.ToLower(name)), skeleton(strings.ToLower(v.name)))
}

func nameParts(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) })
}

// resembles reports whether part is a misspelling of key that the eye skips.
// Short names have too many honest neighbours to count any one-letter change.
func resembles(part, key string) bool {
	const shortestForTypos = 9
	switch {
	case part == key || len(part) < 4:
		return false
	case skeleton(part) == skeleton(key):
		return true
	case len(key) >= 6 && swapsNeighbours(part, key):
		return true
	}
	return len(key) >= shortestForTypos && !strings.HasPrefix(part, key) && levenshtein.ComputeDistance(part, key) == 1
}

func swapsNeighbours(a, b string) bool {
	for i := 1; len(a) == len(b) && i < len(a); i++ {
		if a[i-1] != b[i-1] {
			return a[i-1] == b[i] && a[i] == b[i-1] && a[i+1:] == b[i+1:]
		}
	}
	return false
}

var glyphPairs = strings.NewReplacer("rn", "m", "vv", "w", "0", "o", "1", "l", "i", "l", "3", "e", "5", "s", "q", "g")

// skeleton returns one spelling to words that look the same: it drops accents
// and doubled letters, and merges letters of like shape.
func skeleton(lower string) string {
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(plain(lower)))
	letters := []rune(glyphPairs.Replace(foldLookalikes(bare)))
	return string(slices.Compact(letters))
}
