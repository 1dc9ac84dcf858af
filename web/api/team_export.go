package api

import (
	"errors"

	"github.com/labstack/echo/v4"

	"toolgate/web/ops"
)

// DownloadTeam streams a team's export. Its settings stand there as the API lists
// them, so the export can show no secret that the API does not.
func DownloadTeam(c echo.Context, service *ops.Service, actor ops.Actor) error {
	a, current := &api{ops: service}, call{Context: c, ctx: c.Request().Context(), actor: actor}
	export, err := service.ExportTeam(current.ctx, actor, func(archive ops.Archive) error {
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

func archiveReply[Out any](archive ops.Archive, name string, c call, handle func(call, none) (Out, error)) error {
	reply, err := handle(c, none{})
	if err != nil {
		return err
	}
	return ops.AddJSON(archive, name, reply)
}

func (a *api) archiveTools(archive ops.Archive, c call) error {
	servers, err := a.ops.Servers(c.ctx, c.actor)
	for _, server := range servers {
		err = errors.Join(err, archiveReply(archive, "tools/"+server.Slug+".json", c, func(c call, _ none) (toolList, error) {
			tools, err := a.ops.Tools(c.ctx, c.actor, server.ID)
			return a.toolListOf(c, tools, len(tools), err)
		}))
	}
	return err
}
