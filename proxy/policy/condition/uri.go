package condition

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// Resource URIs use schemes of their own, which net/url often refuses.
	uriParts = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*:)?(//[^/?#]*)?([^?#]*)(.*)$`)
	escape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// normalizeURI returns the one spelling that conditions see of a resource.
func normalizeURI(raw string) (string, error) {
	if len(raw) > maxAddress || raw != strings.TrimSpace(raw) || strings.ContainsFunc(raw, unicode.IsControl) {
		return "", fmt.Errorf("the URI %s is too long, or contains control characters or surrounding space", excerpt(raw))
	}
	parts := uriParts.FindStringSubmatch(raw)
	scheme := strings.ToLower(parts[1])
	authority := parts[2]
	location := unescape(parts[3])
	rest := unescape(parts[4])
	// A server may or may not take these for a slash.
	slashed := strings.NewReplacer("%2F", "/", `\`, "/").Replace(location)
	if strings.Contains(authority, `\`) || strings.Contains(location, "%00") ||
		scheme != "file:" && slashed != location && slices.Contains(strings.Split(slashed, "/"), "..") {
		return "", fmt.Errorf("servers read the URI %s in different ways", excerpt(raw))
	}
	if authority != "" {
		authority = "//" + normalizeAuthority(scheme, authority[2:])
	}
	if scheme == "file:" {
		if authority == "" || authority == "//localhost" {
			authority = "//"
		}
		location = "/" + slashed
	} else if authority != "" && location == "" && strings.HasPrefix(scheme, "http") {
		location = "/"
	}
	return scheme + authority + removeDots(location, scheme == "file:") + rest, nil
}

func normalizeAuthority(scheme, authority string) string {
	host := strings.ToLower(unescape(authority[strings.LastIndex(authority, "@")+1:]))
	switch scheme {
	case "http:":
		host = strings.TrimSuffix(host, ":80")
	case "https:":
		host = strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ".")
}

// unescape decodes all but what would change where the URI's parts end.
func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(code string) string {
		plain, err := url.PathUnescape(code)
		if err != nil || plain[0] < ' ' || strings.ContainsAny(plain, "/?#%") {
			return strings.ToUpper(code)
		}
		return plain
	})
}

// removeDots keeps a closing slash, and empty segments unless the path is a file's.
func removeDots(location string, isFile bool) string {
	segments := strings.Split(location, "/")
	if last := segments[len(segments)-1]; last == "." || last == ".." {
		segments = append(segments, "")
	}
	var kept []string
	for i, segment := range segments {
		switch {
		case segment == ".", segment == "" && isFile && i > 0 && i < len(segments)-1:
		case segment != "..":
			kept = append(kept, segment)
		case len(kept) > 1 || len(kept) == 1 && !path.IsAbs(location):
			kept = kept[:len(kept)-1]
		}
	}
	return strings.Join(kept, "/")
}
