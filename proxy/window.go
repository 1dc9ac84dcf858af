package proxy

import (
	"context"
	"net/http"
	"slices"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

// clientsThatFallBack open a 2025 session when server/discover is refused. Under 2026-07-28 nothing
// that Claude Code sends tells one of its windows from another, so that is the only way to keep them apart.
var clientsThatFallBack = []string{"claude-code", "codex-mcp-client"}

// preferSession refuses server/discover, as a 2025 server would, where a session serves the client better.
func preferSession(ctx context.Context, r *request) error {
	if r.message.Method != wire.Discover || !slices.Contains(clientsThatFallBack, r.message.Meta.Object(wire.MetaClient).Text("name")) {
		return nil
	}
	if err := r.verify(ctx); err != nil {
		return err
	}
	if !needsSession(r) {
		return nil
	}
	return refuse(http.StatusBadRequest, wire.CodeMethodNotFound,
		"Send initialize instead. Toolgate uses sessions to keep this client's windows apart.")
}

func needsSession(r *request) bool {
	if r.identity.server != "" {
		server := r.serverBySlug(r.identity.server)
		return server != nil && server.Transport == models.Connector && server.Profile.LegacyRevision != ""
	}
	// A server of 2026-07-28 alone can ask only a client of that revision for input. That
	// is given up only for a server that may keep state in a process or a session.
	servers := r.snapshot.ServersFor(r.agent)
	return !slices.ContainsFunc(servers, isModernOnly) || slices.ContainsFunc(servers, mayKeepState)
}

func isModernOnly(server *snapshot.Server) bool {
	return server.Profile.Modern && server.Profile.LegacyRevision == ""
}

func mayKeepState(server *snapshot.Server) bool {
	return server.Transport == models.Connector || !server.Profile.Modern
}

// caller names the agent to a connector. On the hub it adds the client's session, so that two
// windows get two processes even of a server that has no sessions of its own.
func (r *request) caller() string {
	if r.identity.server != "" || r.session.ID == "" {
		return r.agent.ID
	}
	return r.agent.ID + "/" + r.session.ID
}
