package web

import (
	"cmp"
	"net/http"

	"toolgate/models"
	"toolgate/views"
)

const recentCalls = 8

func (s *Site) overviewRoutes() { s.get("", s.overview) }

func (s *Site) overview(r *request) error {
	servers, serversErr := s.ops.Servers(r.ctx, r.actor)
	counts, countsErr := s.ops.ToolCounts(r.ctx, r.actor)
	agents, agentsErr := s.ops.Agents(r.ctx, r.actor)
	records, _, recordsErr := s.ops.Records(r.ctx, r.actor, models.RecordFilter{Limit: recentCalls})
	if err := cmp.Or(serversErr, countsErr, agentsErr, recordsErr); err != nil {
		return err
	}
	return r.show(http.StatusOK, views.OverviewPage(views.Overview{Servers: servers, Counts: counts, Agents: agents, Records: records}))
}
