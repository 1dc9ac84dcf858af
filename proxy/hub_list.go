package proxy

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/internal/hubname"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// listTimeout is how long the lists that are not pinned wait for a server.
const listTimeout = 3 * time.Second

// MaxHubName is the most characters that a name on the hub has.
const MaxHubName = hubname.MaxLength

// HubName returns the name under which the hub offers a server's tool or prompt.
func HubName(slug, name string) string { return hubname.Name(slug, name) }

// NeedsTasks reports whether a tool runs only as a task, which the hub does not support.
func NeedsTasks(definition wire.Object) bool {
	return definition.Object("execution").Text("taskSupport") == "required"
}

func (h hub) list(ctx context.Context) (wire.Object, error) {
	if h.message.Params.Text("cursor") != "" {
		return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "The hub's lists have one page, so there is no such cursor.")
	}
	switch h.message.Method {
	case wire.ListTools:
		return h.listTools(ctx)
	case wire.ListPrompts:
		return h.mergeLists(ctx, "prompts", offersPrompts, func(slug string, item wire.Object) wire.Object {
			return item.With("name", wire.String(hubname.Name(slug, item.Text("name"))))
		}), nil
	case wire.ListTemplates:
		return h.mergeLists(ctx, "resourceTemplates", offersResources, func(slug string, item wire.Object) wire.Object {
			return hubname.RewriteURI(slug, item, "uriTemplate")
		}), nil
	}
	return h.mergeLists(ctx, "resources", offersResources, func(slug string, item wire.Object) wire.Object {
		return hubname.RewriteURI(slug, item, "uri")
	}), nil
}

type renameFunc func(slug string, item wire.Object) wire.Object

// mergeLists asks all the servers that offer a list at once.
func (h hub) mergeLists(ctx context.Context, key string, offered func(models.Profile) bool, rename renameFunc) wire.Object {
	servers := h.serversWith(offered)
	lists := make([][]wire.Value, len(servers))
	var fetching sync.WaitGroup
	for i, server := range servers {
		fetching.Go(func() {
			defer background.Recover(h.proxy.Log, "list a server's "+key)
			for _, item := range h.fetchList(ctx, server, h.message.Method, key) {
				lists[i] = append(lists[i], rename(server.Slug, item).JSON())
			}
		})
	}
	fetching.Wait()
	return h.uncached(wire.Fields(key, wire.Array(slices.Concat(lists...)...)))
}

// fetchList returns all pages of one server's list, or nothing if it does not answer in time.
func (h hub) fetchList(ctx context.Context, server *snapshot.Server, method, key string) (items []wire.Object) {
	if h.proxy.discovery.FailedRecently(h.routeTo(server)) {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, listTimeout)
	defer stop()
	var list upstream.Listing
	err := hubClient{h.request, server}.withConn(ctx, func(conn serverConn) (err error) {
		list, err = h.proxy.Upstream.List(ctx, conn.target, conn.session, upstream.Call{Method: method}, key, h.proxy.Limits.ToolsPerServer)
		return err
	})
	if h.reportExchange(ctx, server, err) != nil {
		return nil
	}
	listed := map[string]bool{}
	for _, item := range list.Items {
		if object := wire.AsObject(item); object != nil && item.IsValid() && !listed[string(item)] {
			listed[string(item)] = true
			items = append(items, object)
		}
	}
	return items
}

func (h hub) listTools(ctx context.Context) (wire.Object, error) {
	if err := h.awaitRefreshes(ctx); err != nil {
		return nil, err
	}
	var tools []wire.Value
	for _, server := range h.snapshot.ServersFor(h.agent) {
		capabilities := hubClient{h.request, server}.capabilities()
		for _, tool := range h.snapshot.VisibleTools(h.agent, server) {
			definition := wire.AsObject(tool.Definition)
			usable := !NeedsTasks(definition) && upstream.Declares(capabilities, server.Profile.Needs[tool.Name])
			if !usable || server.ByHubName[tool.HubName] != tool {
				continue
			}
			if !h.modern && definition.Object("outputSchema").Text("type") != "object" {
				definition = definition.Without("outputSchema") // legacy clients refuse any other kind
			}
			tools = append(tools, definition.Without("execution").With("name", wire.String(tool.HubName)).JSON())
		}
	}
	return h.uncached(wire.Fields("tools", wire.Array(tools...))), nil
}

// awaitRefreshes gives the agent's servers a moment to confirm their tools.
func (h hub) awaitRefreshes(ctx context.Context) error {
	var refreshes []<-chan struct{}
	for _, server := range h.snapshot.ServersFor(h.agent) {
		done := h.refreshSoon(server)
		if done != nil && !h.proxy.discovery.FailedRecently(h.routeTo(server)) {
			refreshes = append(refreshes, done)
		}
	}
	if len(refreshes) == 0 {
		return nil
	}
	for _, done := range refreshes {
		<-done
	}
	return h.reload(ctx)
}
