package proxy

import (
	"context"
	"net/http"
	"slices"

	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// listTools answers from the stored tools, and copies none of them. Changes that the refresh finds are announced.
func (h hub) listTools(ctx context.Context) error {
	if err := h.refuseCursor(); err != nil {
		return err
	}
	if err := h.refreshTools(ctx); err != nil {
		return err
	}
	if h.agent.ToolSearch {
		h.answer(h.listSearchTools())
		return nil
	}
	var tools []wire.Pieces
	var sets []*snapshot.ToolSet
	for _, server := range h.snapshot.ServersFor(h.agent) {
		listed, err := h.toolsOf(ctx, server)
		if err != nil {
			return err
		}
		tools = append(tools, h.definitionsOf(listed)...)
		sets = append(sets, server.ToolSet)
	}
	defer h.team.sending.count(sets, -1)
	if h.team.sending.count(sets, 1) > h.snapshot.ToolBytes+maxOutdatedToolBytes {
		const unread = "The team's clients have yet to read earlier lists, which are at their limit of %d MiB. Try again in a minute."
		return refuse(http.StatusTooManyRequests, wire.CodeInternal, unread, maxOutdatedToolBytes>>20)
	}
	h.snapshot = h.snapshot.Outline()
	rest := h.inRevision(h.uncached(wire.Object{}))
	if h.modern {
		rest = wire.Completed(rest)
	}
	h.out.Answer(http.StatusOK, wire.ListPieces(h.message.ID, "tools", tools, rest)...)
	return nil
}

// refreshTools starts a refresh of each server. It waits only for a server with no known tools, and for
// one that has just announced a change in this client's session, so never long for a client that is starting.
func (h hub) refreshTools(ctx context.Context) error {
	var awaited []<-chan struct{}
	for _, server := range h.snapshot.ServersFor(h.agent) {
		done := h.refreshSoon(server)
		if done != nil && server.Undiscovered && !h.proxy.discovery.FailedRecently(h.routeTo(server)) {
			awaited = append(awaited, done)
		}
		if owner := (hubClient{h.request, server}).legacyOwner(); owner != nil {
			if listing := h.proxy.sessions.Listing(owner); listing != nil {
				awaited = append(awaited, listing)
			}
		}
	}
	if len(awaited) == 0 {
		return nil
	}
	waiting, stop := context.WithTimeout(ctx, listTimeout)
	defer stop()
	for _, done := range awaited {
		select {
		case <-done:
		case <-waiting.Done():
		}
	}
	return h.reload(ctx)
}

// awaitCheck lets a refresh that a list has just started compare the tools with their pins before one is called.
func (h hub) awaitCheck(slug string) {
	if server := h.serverBySlug(slug); server != nil {
		if done := h.proxy.discovery.Checking(h.routeTo(server)); done != nil {
			<-done
		}
	}
}

// toolsOf returns the tools of a server that this client is offered.
func (h hub) toolsOf(ctx context.Context, server *snapshot.Server) (tools []*snapshot.Tool, err error) {
	client := hubClient{h.request, server}
	var ofSession []string
	if server.HasSessionTools {
		if owner := client.legacyOwner(); owner != nil {
			ofSession, err = h.proxy.sessions.Tools(ctx, owner)
			if err != nil {
				return nil, err
			}
		}
	}
	capabilities := client.capabilities()
	for _, tool := range h.snapshot.VisibleTools(h.agent, server) {
		offered := upstream.Declares(capabilities, server.Profile.Needs[tool.Name]) &&
			(!tool.SessionOnly || slices.Contains(ofSession, tool.Name))
		if offered && server.ListsOnHub(tool) {
			tools = append(tools, tool)
		}
	}
	return tools, nil
}

func (h hub) definitionsOf(tools []*snapshot.Tool) (definitions []wire.Pieces) {
	for _, tool := range tools {
		definition := tool.LegacyHubJSON
		if h.modern {
			definition = tool.HubJSON
		}
		definitions = append(definitions, definition())
	}
	return definitions
}
