package web

import (
	"cmp"
	"errors"
	"net/http"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops"
)

const recordsPerPage = 50

func (s *Site) auditRoutes() {
	s.get("/audit", s.audit)
	s.get("/audit/:seq", s.record)
}

func (s *Site) audit(r *request) error {
	filter := ops.RecordFilterOf(r.QueryParams())
	filter.Limit, filter.Before = recordsPerPage, number(r.QueryParam("before"))
	records, next, err := s.ops.Records(r.ctx, r.actor, filter)
	servers, serversErr := s.ops.Servers(r.ctx, r.actor)
	agents, agentsErr := s.ops.Agents(r.ctx, r.actor)
	if err := cmp.Or(err, serversErr, agentsErr); err != nil {
		return err
	}
	return r.show(http.StatusOK, views.AuditPage(views.AuditLog{Filter: filter, Records: records, Next: next, Servers: servers, Agents: agents}))
}

func (s *Site) record(r *request) error {
	record, err := s.ops.Record(r.ctx, r.actor, number(r.Param("seq")))
	if err != nil {
		return err
	}
	tool, err := s.ops.ToolByName(r.ctx, r.actor, record.ServerID, record.Tool)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return err
	}
	return r.show(http.StatusOK, views.RecordPage(record, tool))
}
