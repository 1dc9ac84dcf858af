package api

import (
	"github.com/labstack/echo/v4"

	"toolgate/web/internal/core"
	"toolgate/web/ops"
	"toolgate/web/ops/audit"
)

// DownloadTeam streams a team's export. Its settings appear there as the API lists
// them, so the export can show no secret that the API does not.
func DownloadTeam(c echo.Context, service *ops.Service, actor core.Actor) error {
	a := &api{ops: service.Features}
	return a.downloadTeam(c, actor)
}

func (a *api) downloadTeam(c echo.Context, actor core.Actor) error {
	current := call{Context: c, ctx: c.Request().Context(), actor: actor}
	export, err := a.ops.Audit.ExportTeam(current.ctx, actor, func(archive audit.Archive) error {
		return a.archiveSettings(archive, current)
	})
	return Download(c, export, err)
}

func (a *api) archiveSettings(archive audit.Archive, c call) error {
	parts := []archivePart{
		replyAs("team.json", a.team),
		replyAs("keeping.json", a.recordSettings),
		replyAs("members.json", a.members),
		replyAs("invitations.json", a.invitations),
		replyAs("groups.json", a.groups),
		replyAs("api-keys.json", a.apiKeys),
		replyAs("servers.json", a.servers),
		replyAs("agents.json", a.agents),
		replyAs("policies.json", a.policies),
		replyAs("grants.json", a.grants),
		replyAs("alert-channels.json", a.channels),
		a.archiveTools,
	}
	for _, write := range parts {
		if err := write(archive, c); err != nil {
			return err
		}
	}
	return nil
}

// archivePart adds files to a team's export.
type archivePart func(audit.Archive, call) error

// replyAs returns the part that stores a handler's reply under a file name.
func replyAs[Out any](name string, handle func(call, none) (Out, error)) archivePart {
	return func(archive audit.Archive, c call) error {
		reply, err := handle(c, none{})
		if err != nil {
			return err
		}
		return audit.AddJSON(archive, name, reply)
	}
}

func (a *api) archiveTools(archive audit.Archive, c call) error {
	servers, err := a.ops.Servers.Servers(c.ctx, c.actor)
	if err != nil {
		return err
	}
	for _, server := range servers {
		list, err := a.toolsOfServer(c, server)
		if err != nil {
			return err
		}
		if err := audit.AddJSON(archive, "tools/"+server.Slug+".json", list); err != nil {
			return err
		}
	}
	return nil
}
