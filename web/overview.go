package web

import (
	"net/http"

	"toolgate/models"
	"toolgate/views"
)

const recentCalls = 8

func (s *Site) overviewRoutes() { s.get("", s.overview) }

func (s *Site) overview(r *request) (err error) {
	page := views.Overview{Unconfirmed: r.actor.Member.Verified == 0 && s.ops.Mail.CanSendLinks(r.ctx)}
	if page.Servers, err = s.ops.Servers.Servers(r.ctx, r.actor); err != nil {
		return err
	}
	if page.Counts, err = s.ops.Tools.ToolCounts(r.ctx, r.actor); err != nil {
		return err
	}
	if page.Agents, err = s.ops.Agents.Agents(r.ctx, r.actor); err != nil {
		return err
	}
	if page.Records, err = s.ops.Audit.LatestRecords(r.ctx, r.actor, models.RecordFilter{Limit: recentCalls}); err != nil {
		return err
	}
	if len(page.Records) > 0 && r.actor.Can(models.SeeAllCalls) {
		if page.Activity, err = s.ops.Audit.ActivityIn(r.ctx, r.actor, views.Zone(r.ctx), r.QueryParam("over")); err != nil {
			return err
		}
		if page.Budgets, err = s.ops.Limits.BudgetUse(r.ctx, r.actor); err != nil {
			return err
		}
	}
	return r.show(http.StatusOK, views.OverviewPage(page))
}
