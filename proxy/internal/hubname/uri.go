package hubname

import (
	"bytes"
	"cmp"
	"strings"

	"toolgate/proxy/wire"
)

const (
	uriSeparator = "+"
	appScheme    = "ui://"
)

// appURIKeys are where a tool's _meta named its page before MCP Apps settled on ui.resourceUri.
var appURIKeys = []string{"ui/resourceUri", "openai/outputTemplate"}

// URI returns a resource's URI on the hub. The server goes into the scheme, as in shop+file:///a, which keeps it a
// URI and needs no table. Clients know two schemes by name: ui://a becomes ui://shop+a, and a web link stays as it is.
func URI(slug, uri string) string {
	if IsWebLink(uri) {
		return uri
	}
	return prefixedURI(slug, uri)
}

func prefixedURI(slug, uri string) string {
	if rest, isApp := strings.CutPrefix(uri, appScheme); isApp {
		return appScheme + slug + uriSeparator + rest
	}
	return slug + uriSeparator + uri
}

// IsWebLink reports whether a client can open a URI by itself.
func IsWebLink(uri string) bool {
	scheme, _, _ := strings.Cut(uri, "://")
	return strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http")
}

// SplitURI returns what may be a server's slug, and its own URI, which is "" if there is no separator.
func SplitURI(hubURI string) (slug, uri string) {
	rest, isApp := strings.CutPrefix(hubURI, appScheme)
	slug, uri, _ = strings.Cut(rest, uriSeparator)
	if isApp && uri != "" {
		return slug, appScheme + uri
	}
	return slug, uri
}

// SharedURIs returns the URIs that are in more than one server's list.
func SharedURIs(lists [][]wire.Object) map[string]bool {
	listedBy := map[string]int{}
	shared := map[string]bool{}
	for server, list := range lists {
		for _, item := range list {
			uri := item.Text("uri")
			if other, listed := listedBy[uri]; listed && other != server {
				shared[uri] = true
			}
			listedBy[uri] = server
		}
	}
	return shared
}

// RewriteItem returns a prompt, resource or template as the hub lists it. A shared web link needs the prefix too.
func RewriteItem(slug, method string, item wire.Object, shared map[string]bool) wire.Object {
	switch method {
	case wire.ListPrompts:
		return Rename(slug, item)
	case wire.ListTemplates:
		// A filled-in template is in no list, so only a prefix can lead back to its server.
		return rewriteText(item, "uriTemplate", func(uri string) string { return prefixedURI(slug, uri) })
	}
	if shared[item.Text("uri")] {
		return rewriteText(item, "uri", func(uri string) string { return prefixedURI(slug, uri) })
	}
	return rewriteText(item, "uri", func(uri string) string { return URI(slug, uri) })
}

// AppURI returns the page that a tool's definition names, or "".
func AppURI(tool wire.Object) string {
	meta := tool.Object("_meta")
	uri := meta.Object("ui").Text("resourceUri")
	for _, key := range appURIKeys {
		uri = cmp.Or(uri, meta.Text(key))
	}
	return uri
}

// RewriteAppURIs makes the page that a tool's definition names readable through the hub.
func RewriteAppURIs(slug string, tool wire.Object) wire.Object {
	return rewriteMeta(tool, func(uri string) string { return URI(slug, uri) })
}

func rewriteMeta(holder wire.Object, rewrite func(string) string) wire.Object {
	if AppURI(holder) == "" {
		return holder
	}
	meta := holder.Object("_meta")
	if ui := meta.Object("ui"); ui != nil {
		meta = meta.With("ui", rewriteText(ui, "resourceUri", rewrite).JSON())
	}
	for _, key := range appURIKeys {
		meta = rewriteText(meta, key, rewrite)
	}
	return holder.With("_meta", meta.JSON())
}

func rewriteText(object wire.Object, key string, rewrite func(string) string) wire.Object {
	if text := object.Text(key); text != "" {
		return object.With(key, wire.String(rewrite(text)))
	}
	return object
}

// RewriteResult rewrites the URI of each resource that a result holds or links to.
func RewriteResult(result wire.Object, rewrite func(uri string) string) wire.Object {
	resource := func(object wire.Object) wire.Object { return rewriteText(object, "uri", rewrite) }
	block := func(content wire.Object) wire.Object {
		switch content.Text("type") {
		case "resource_link":
			return resource(content)
		case "resource":
			return content.With("resource", resource(content.Object("resource")).JSON())
		}
		return content
	}
	result = rewriteMeta(result, rewrite)
	result = rewriteEach(result, "content", block)
	result = rewriteEach(result, "contents", resource)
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
	items := wire.FirstElements(result.Get(key), wire.MaxWidth+1)
	if items == nil || len(items) > wire.MaxWidth {
		return result
	}
	for i, item := range items {
		if object := wire.AsObject(item); object != nil {
			items[i] = rewrite(object).JSON()
		}
	}
	return result.With(key, wire.Array(items...))
}
