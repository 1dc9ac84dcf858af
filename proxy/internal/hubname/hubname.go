// Package hubname maps the names and URIs of servers' tools, prompts and resources to those that the hub offers, and back.
package hubname

import (
	"regexp"
	"strings"

	"github.com/gosimple/unidecode"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const (
	nameSeparator = "__"
	// MaxLength leaves room for what clients put in front of a name: Claude
	// Code's "mcp__toolgate__" within 64, Cursor's "toolgate" within 60.
	MaxLength  = 49
	digestMark = "--"
	digestSize = 10
)

var (
	// Claude's apps refuse a whole list for any other character in one name.
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	// The first release also let dots pass.
	unsafeInReleasedName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
	endsInADigest        = regexp.MustCompile(`--[0-9a-f]{10}$`)
)

// Name returns the name under which the hub offers a server's tool or prompt.
// It depends on nothing else, so it is stable. Slugs hold no underscore, and a
// name that is altered, or looks as if it were, ends in its own digest; so no
// two collide. Letters of other scripts are written in Latin ones.
func Name(slug, name string) string {
	readable := name
	// The library's table takes megabytes once it is first used, and most teams never need it.
	if unsafeInName.MatchString(name) {
		if latin := unidecode.Unidecode(name); latin != name {
			readable = strings.Join(strings.Fields(latin), "_")
		}
	}
	return alter(slug, name, readable, unsafeInName)
}

// ReleasedName returns the name that the first release listed, which stays callable.
func ReleasedName(slug, name string) string { return alter(slug, name, name, unsafeInReleasedName) }

func alter(slug, name, readable string, unsafe *regexp.Regexp) string {
	prefix := slug + nameSeparator
	if len(prefix+name) <= MaxLength && !unsafe.MatchString(name) && !endsInADigest.MatchString(name) {
		return prefix + name
	}
	safe := prefix + unsafe.ReplaceAllString(readable, "_")
	// The slug is never cut, since calls are routed by it.
	keep := max(MaxLength-len(digestMark)-digestSize, len(prefix))
	return safe[:min(len(safe), keep)] + digestMark + models.Digest(name)[:digestSize]
}

// Rename returns a tool or prompt its name on the hub. An altered one keeps its own name as its title, unless it has a title.
func Rename(slug string, item wire.Object) wire.Object {
	own := item.Text("name")
	name := Name(slug, own)
	if name != slug+nameSeparator+own && !item.Has("title") && !item.Object("annotations").Has("title") {
		item = item.With("title", wire.String(own))
	}
	return item.With("name", wire.String(name))
}

// Split returns the server's slug and the rest of a name on the hub.
func Split(hubName string) (slug, name string) {
	slug, name, _ = strings.Cut(hubName, nameSeparator)
	return slug, name
}

// IsAltered reports whether the rest that Split returned ends in a digest, and so is not the server's own name.
func IsAltered(name string) bool { return endsInADigest.MatchString(name) }
