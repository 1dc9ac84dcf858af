package site

import (
	"fmt"
	"net/http"

	"toolgate/proxy/internal/respond"
	"toolgate/proxy/wire"
)

// PathPrefix is where the MCP endpoints live.
const PathPrefix = "/mcp/"

// HubPath returns the path of a team's hub.
func HubPath(teamSlug string) string { return PathPrefix + teamSlug }

// RelayPath returns the path of a server's relay.
func RelayPath(teamSlug, serverSlug string) string { return HubPath(teamSlug) + "/" + serverSlug }

// ApprovalPath returns the dashboard page on which a held call is decided.
func ApprovalPath(teamSlug, approvalID string) string {
	return "/t/" + teamSlug + "/approvals/" + approvalID
}

// ConnectionPath returns the dashboard page on which a server is connected.
func ConnectionPath(teamSlug, serverSlug string) string {
	return "/t/" + teamSlug + "/servers/" + serverSlug + "/connection"
}

// NamesNoTeam reports whether a path is the start of a proxy URL and no more.
func NamesNoTeam(path string) bool { return path == PathPrefix || path+"/" == PathPrefix }

// ExplainURL tells a client that was given such a path what the URL looks like.
func (s Site) ExplainURL(w http.ResponseWriter, r *http.Request) {
	if s.AllowClientOrigin(w, r) {
		return
	}
	message := fmt.Sprintf(
		"This URL names no team. Use %s for all of a team's servers, or %s for one. The dashboard's Agents page has it ready to copy.",
		HubPath("{team}"),
		RelayPath("{team}", "{server}"),
	)
	respond.New(w, r.Header).Answer(http.StatusNotFound, wire.NewError(nil, &wire.Error{Code: wire.CodeInvalidRequest, Message: message}))
}
