package api

import (
	"errors"

	"github.com/labstack/echo/v4"

	"toolgate/web/internal/core"
	"toolgate/web/ops"
	"toolgate/web/ops/audit"
)

// DownloadTeam streams a team's export. Its settings stand there as the API lists
// them, so the export can show no secret that the API does not.
func DownloadTeam(c echo.Context, service *ops.Service, actor core.Actor) error {
	a := &api{ops: service.Features}
	return a.downloadTeam(c, actor)
}

func (a *api) downloadTeam(c echo.Context, actor core.Actor) error {
	current := call{Context: c, ctx: c.Request().Context(), actor: actor}
	export, err := a.ops.Audit.ExportTeam(current.ctx, actor, func(archive audit.Archive) error {
		return errors.Join(
			archiveReply(archive, "team.json", current, a.team),
			archiveReply(archive, "keeping.json", current, a.keeping),
			archiveReply(archive, "members.json", current, a.members),
			archiveReply(archive, "invitations.json", current, a.invitations),
			archiveReply(archive, "groups.json", current, a.groups),
			archiveReply(archive, "api-keys.json", current, a.apiKeys),
			archiveReply(archive, "servers.json", current, a.servers),
			archiveReply(archive, "agents.json", current, a.agents),
			archiveReply(archive, "policies.json", current, a.policies),
			archiveReply(archive, "grants.json", current, a.grants),
			archiveReply(archive, "alert-channels.json", current, a.channels),
			a.archiveTools(archive, current),
		)
	})
	return Download(c, export, err)
}

func archiveReply[Out any](archive audit.Archive, name string, c call, handle func(call, none) (Out, error)) error {
	reply, err := handle(c, none{})
	if err != nil {
		return err
	}
	return audit.AddJSON(archive, name, reply)
}

func (a *api) archiveTools(archive audit.Archive, c call) error {
	servers, err := a.ops.Servers.Servers(c.ctx, c.actor)
	for _, server := range servers {
		err = errors.Join(err, archiveReply(archive, "tools/"+server.Slug+".json", c, func(c call, _ none) (toolList, error) {
			tools, err := a.ops.Tools.Tools(c.ctx, c.actor, server.ID)
			return a.toolListOf(c, tools, len(tools), err)
		}))
	}
	return err
}
