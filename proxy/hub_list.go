package proxy

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/discovery"
	"toolgate/proxy/internal/hubname"
	"toolgate/proxy/internal/repair"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	// listTimeout is how long a list of prompts or resources waits for a server that it asks.
	listTimeout = 3 * time.Second
	// knownListWait is how long one waits for a refresh where the last known list will do.
	knownListWait = 50 * time.Millisecond
)

// MaxHubName is the most characters that a name on the hub has.
const MaxHubName = hubname.MaxLength

// HubName returns the name under which the hub offers a server's tool or prompt.
func HubName(slug, name string) string { return hubname.Name(slug, name) }

// NeedsTasks reports whether a tool runs only as a task, which the hub does not support.
func NeedsTasks(definition wire.Object) bool {
	return definition.Object("execution").Text("taskSupport") == "required"
}

func (h hub) refuseCursor() error {
	if h.message.Params.Text("cursor") != "" {
		return refuse(http.StatusOK, wire.CodeInvalidParams, "The hub's lists have one page, so there is no such cursor.")
	}
	return nil
}

// list returns the prompts, resources or templates of all the agent's servers.
func (h hub) list(ctx context.Context) (wire.Object, error) {
	if err := h.refuseCursor(); err != nil {
		return nil, err
	}
	method := h.message.Method
	servers := h.serversWith(offersResources)
	if method == wire.ListPrompts {
		servers = h.serversWith(offersPrompts)
	}
	lists := make([][]wire.Object, len(servers))
	refusals := make([]error, len(servers))
	var fetching sync.WaitGroup
	for i, server := range servers {
		fetching.Go(func() {
			defer background.Recover(h.proxy.Log, method)
			lists[i] = h.listOf(ctx, server, method)
			refusals[i] = h.countCopies(lists[i])
			if refusals[i] != nil {
				lists[i] = nil
			}
		})
	}
	fetching.Wait()
	if err := cmp.Or(refusals...); err != nil {
		return nil, refuse(http.StatusTooManyRequests, wire.CodeInternal, "The list was not made, because %v. Try again in a moment.", err)
	}
	shared := hubname.SharedURIs(lists)
	var items []wire.Value
	for i, server := range servers {
		for _, item := range lists[i] {
			items = append(items, hubname.RewriteItem(server.Slug, method, item, shared).JSON())
		}
	}
	return h.uncached(wire.Fields(wire.ListKey(method), wire.Array(items...))), nil
}

// listOf returns one server's prompts, resources or templates, repaired and each once.
func (h hub) listOf(ctx context.Context, server *snapshot.Server, method string) (items []wire.Object) {
	listed := map[string]bool{}
	for _, item := range h.rawList(ctx, server, method) {
		if listed[string(item)] || !item.IsValid() || wire.IsCrowded(item) {
			continue
		}
		listed[string(item)] = true
		if repaired := repair.Item(method, wire.AsObject(item)).Object; repaired != nil {
			items = append(items, repaired)
		}
	}
	return items
}

// countCopies counts what it takes to rewrite a list's items and join them.
func (h hub) countCopies(items []wire.Object) error {
	size := 0
	for _, item := range items {
		for _, member := range item {
			size += len(member.Name) + len(member.Value)
		}
	}
	return h.memory.AddAnswer(2 * int64(size))
}

// rawList asks the server only where that is worth the wait. A client that is starting gives up on
// a slow list, and with it on the tools. A local server would start a process just to answer.
func (h hub) rawList(ctx context.Context, server *snapshot.Server, method string) []wire.Value {
	hasState := h.team.hubUse.hasCalled(h.useKey(server))
	mayWait := server.Transport != models.Connector && !h.isStarting()
	if !hasState && !mayWait {
		if done := h.refreshSoon(server); done != nil {
			select {
			case <-done:
			case <-time.After(knownListWait):
			}
		}
		if items, known := h.knownList(ctx, server, method); known {
			return items
		}
	}
	if items, answered := h.fetchList(ctx, server, method); answered {
		return items
	}
	items, _ := h.knownList(ctx, server, method)
	return items
}

// knownList returns the list as discovery last saw it, through the connection that this agent uses.
func (h hub) knownList(ctx context.Context, server *snapshot.Server, method string) (items []wire.Value, known bool) {
	target, err := server.Routes.For(h.agent.MemberID)
	if err != nil {
		return nil, false
	}
	return discovery.KnownList(h.store(ctx), target, method)
}

// fetchList reads all pages of a list in the agent's own session with the server.
func (h hub) fetchList(ctx context.Context, server *snapshot.Server, method string) (items []wire.Value, answered bool) {
	if h.proxy.discovery.FailedRecently(h.routeTo(server)) {
		return nil, false
	}
	ctx, stop := context.WithTimeout(ctx, listTimeout)
	defer stop()
	client := hubClient{h.request, server}
	call := upstream.Call{Method: method, Capabilities: client.capabilities()}
	var list upstream.Listing
	err := client.withConn(ctx, func(conn serverConn) (err error) {
		list, err = h.proxy.Upstream.List(ctx, conn.target, conn.session, call, wire.ListKey(method), h.proxy.Limits.ToolsPerServer)
		return err
	})
	return list.Items, h.reportExchange(ctx, server, err) == nil
}
