package core

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// MaxSlug leaves half of a hub name for the tool.
const MaxSlug = 24

// SlugOf makes the URL form of a name: lower-case letters, digits and single
// hyphens. It starts with a letter, because the hub puts it in URI schemes.
func SlugOf(name, fallback string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name))
	words := strings.FieldsFunc(plain, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 || words[0][0] <= '9' {
		words = append([]string{fallback}, words...)
	}
	slug := strings.Join(words, "-")
	return strings.TrimRight(slug[:min(len(slug), MaxSlug)], "-")
}
