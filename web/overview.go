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
	servers, serversErr := s.ops.Servers.Servers(r.ctx, r.actor)
	counts, countsErr := s.ops.Tools.ToolCounts(r.ctx, r.actor)
	agents, agentsErr := s.ops.Agents.Agents(r.ctx, r.actor)
	records, recordsErr := s.ops.Audit.LatestRecords(r.ctx, r.actor, models.RecordFilter{Limit: recentCalls})
	if err := cmp.Or(serversErr, countsErr, agentsErr, recordsErr); err != nil {
		return err
	}
	overview := views.Overview{
		Servers:     servers,
		Counts:      counts,
		Agents:      agents,
		Records:     records,
		Unconfirmed: r.actor.Member.Verified == 0 && s.ops.Mail.CanSendLinks(r.ctx),
	}
	if len(records) > 0 && r.actor.Can(models.SeeAllCalls) {
		var activityErr, budgetsErr error
		overview.Activity, activityErr = s.ops.Audit.Activity(r.ctx, r.actor, r.QueryParam("over"))
		overview.Budgets, budgetsErr = s.ops.Limits.BudgetUse(r.ctx, r.actor)
		if cmp.Or(activityErr, budgetsErr) != nil {
			return cmp.Or(activityErr, budgetsErr)
		}
	}
	return r.show(http.StatusOK, views.OverviewPage(overview))
}
