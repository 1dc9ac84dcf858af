package proxy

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
	// MaxHubName leaves room for what clients put in front of a name: Claude
	// Code's "mcp__toolgate__" within 64, Cursor's "toolgate" within 60.
	MaxHubName = 49
	digestMark = "--"
	digestSize = 10
)

var (
	unsafeInName  = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
	endsInADigest = regexp.MustCompile(`--[0-9a-f]{10}$`)
)

// HubName returns the name under which the hub offers a server's tool or prompt.
// It depends on nothing else, so it is stable. Slugs hold no underscore, and a
// name that is altered, or looks as if it were, ends in its own digest; so no
// two collide.
func HubName(slug, name string) string {
	full := slug + nameSeparator + name
	if len(full) <= MaxHubName && !unsafeInName.MatchString(name) && !endsInADigest.MatchString(name) {
		return full
	}
	safe := unsafeInName.ReplaceAllString(full, "_")
	// The slug is never cut, since calls are routed by it.
	keep := max(MaxHubName-len(digestMark)-digestSize, len(slug)+len(nameSeparator))
	return safe[:min(len(safe), keep)] + digestMark + models.Digest(name)[:digestSize]
}

// hubURI puts the server in a resource's scheme: shop+file:///a. That keeps it a
// URI, works on templates too, and needs no table.
func hubURI(slug, uri string) string { return slug + uriSeparator + uri }

// splitURI finds the server of a resource. A URI without a server, as a model may
// copy it from a text, goes to the only server that has resources.
func (v *visit) splitURI(uri string) (slug, own string) {
	if slug, own, found := strings.Cut(uri, uriSeparator); found && own != "" && v.snapshot.bySlug[slug] != nil {
		return slug, own
	}
	if offering := v.serversWith(offersResources); len(offering) == 1 {
		return offering[0].Slug, uri
	}
	return "", uri
}

// withHubURI rewrites the URI under key, if the object has one.
func withHubURI(slug string, object wire.Object, key string) wire.Object {
	if uri := object.Text(key); uri != "" {
		return object.With(key, wire.String(hubURI(slug, uri)))
	}
	return object
}

// withHubURIs rewrites the resources that a result holds or links to, so that
// the client can read them through the hub.
func withHubURIs(slug string, result wire.Object) wire.Object {
	block := func(content wire.Object) wire.Object {
		switch content.Text("type") {
		case "resource_link":
			return withHubURI(slug, content, "uri")
		case "resource":
			return content.With("resource", withHubURI(slug, content.Object("resource"), "uri").JSON())
		}
		return content
	}
	result = eachIn(result, "content", block)
	result = eachIn(result, "contents", func(contents wire.Object) wire.Object { return withHubURI(slug, contents, "uri") })
	return eachIn(result, "messages", func(message wire.Object) wire.Object {
		if content := message.Object("content"); content != nil {
			return message.With("content", block(content).JSON())
		}
		return message
	})
}

func eachIn(result wire.Object, key string, rewrite func(wire.Object) wire.Object) wire.Object {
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
