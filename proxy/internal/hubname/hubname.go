// Package hubname maps the names and URIs of servers' tools, prompts and resources to those that the hub offers, and back.
package hubname

import (
	"bytes"
	"regexp"
	"strings"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const (
	nameSeparator = "__"
	uriSeparator  = "+"
	// MaxLength leaves room for what clients put in front of a name: Claude
	// Code's "mcp__toolgate__" within 64, Cursor's "toolgate" within 60.
	MaxLength  = 49
	digestMark = "--"
	digestSize = 10
)

var (
	unsafeInName  = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
	endsInADigest = regexp.MustCompile(`--[0-9a-f]{10}$`)
)

// Name returns the name under which the hub offers a server's tool or prompt.
// It depends on nothing else, so it is stable. Slugs hold no underscore, and a
// name that is altered, or looks as if it were, ends in its own digest; so no
// two collide.
func Name(slug, name string) string {
	full := slug + nameSeparator + name
	if len(full) <= MaxLength && !unsafeInName.MatchString(name) && !endsInADigest.MatchString(name) {
		return full
	}
	safe := unsafeInName.ReplaceAllString(full, "_")
	// The slug is never cut, since calls are routed by it.
	keep := max(MaxLength-len(digestMark)-digestSize, len(slug)+len(nameSeparator))
	return safe[:min(len(safe), keep)] + digestMark + models.Digest(name)[:digestSize]
}

// Split returns the server's slug and the rest of a name on the hub.
func Split(hubName string) (slug, name string) {
	slug, name, _ = strings.Cut(hubName, nameSeparator)
	return slug, name
}

// IsAltered reports whether the rest that Split returned ends in a digest, and so is not the server's own name.
func IsAltered(name string) bool { return endsInADigest.MatchString(name) }

// SplitURI returns the server's slug and its own URI, which is "" if the URI names no server.
func SplitURI(hubURI string) (slug, uri string) {
	slug, uri, _ = strings.Cut(hubURI, uriSeparator)
	return slug, uri
}

// joinURI puts the server in a resource's scheme: shop+file:///a. That keeps it a
// URI, works on templates too, and needs no table.
func joinURI(slug, uri string) string { return slug + uriSeparator + uri }

// RewriteURI rewrites the URI under key, if the object has one.
func RewriteURI(slug string, object wire.Object, key string) wire.Object {
	if uri := object.Text(key); uri != "" {
		return object.With(key, wire.String(joinURI(slug, uri)))
	}
	return object
}

// RewriteResult rewrites the resources that a result holds or links to, so that
// the client can read them through the hub.
func RewriteResult(slug string, result wire.Object) wire.Object {
	block := func(content wire.Object) wire.Object {
		switch content.Text("type") {
		case "resource_link":
			return RewriteURI(slug, content, "uri")
		case "resource":
			return content.With("resource", RewriteURI(slug, content.Object("resource"), "uri").JSON())
		}
		return content
	}
	result = rewriteEach(result, "content", block)
	result = rewriteEach(result, "contents", func(contents wire.Object) wire.Object { return RewriteURI(slug, contents, "uri") })
	return rewriteEach(result, "messages", func(message wire.Object) wire.Object {
		if content := message.Object("content"); content != nil {
			return message.With("content", block(content).JSON())
		}
		return message
	})
}

func rewriteEach(result wire.Object, key string, rewrite func(wire.Object) wire.Object) wire.Object {
	if !bytes.Contains(result.Get(key), []byte(`"uri"`)) {
		return result
	}
	items := wire.AsArray(result.Get(key))
	for i, item := range items {
		if object := wire.AsObject(item); object != nil {
			items[i] = rewrite(object).JSON()
		}
	}
	if items == nil {
		return result
	}
	return result.With(key, wire.Array(items...))
}
