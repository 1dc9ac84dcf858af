package core

import (
	"strings"
	"unicode"

	"github.com/gosimple/unidecode"
	"golang.org/x/text/unicode/norm"
)

// MaxSlug leaves half of a hub name for the tool.
const MaxSlug = 24

var apostrophes = strings.NewReplacer("'", "", "`", "")

// SlugOf makes the URL form of a name: lower-case letters, digits and single hyphens, with other
// scripts written in Latin letters. It starts with a letter, because the hub puts it in URI schemes.
func SlugOf(name, fallback string) string {
	spoken := strings.Map(func(r rune) rune {
		switch {
		case r == '\'' || r == '’':
			return -1
		case unicode.In(r, unicode.L, unicode.M, unicode.N):
			return r
		}
		return ' '
	}, norm.NFKC.String(name))
	// The library's table takes megabytes once it is first used.
	if strings.ContainsFunc(spoken, func(r rune) bool { return r > unicode.MaxASCII }) {
		spoken = unidecode.Unidecode(spoken)
	}
	latin := strings.ToLower(apostrophes.Replace(spoken))
	words := strings.FieldsFunc(latin, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 || words[0][0] <= '9' {
		words = append([]string{fallback}, words...)
	}
	slug := strings.Join(words, "-")
	return strings.TrimRight(slug[:min(len(slug), MaxSlug)], "-")
}
