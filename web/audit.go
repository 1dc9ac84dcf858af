package web

import (
	"cmp"
	"errors"
	"net/http"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/audit"
)

const recordsPerPage = 50

func (s *Site) auditRoutes() {
	s.get("/audit", s.audit)
	s.get("/audit/:seq", s.record)
}

func (s *Site) audit(r *request) error {
	var log views.AuditLog
	filter, err := s.ops.Audit.RecordFilterOf(r.ctx, r.actor, r.QueryParams())
	// A search that goes on from an earlier step only has to fill the rest of its page.
	log.Found = int(min(number(r.QueryParam("found")), recordsPerPage-1))
	filter.Limit = recordsPerPage - log.Found
	filter.Before = number(r.QueryParam("before"))
	status := http.StatusOK
	patience := audit.PageTime
	if r.QueryParams().Has("found") {
		patience *= 10
	}
	if refused := mendable(err); refused != nil {
		status = int(refused.Kind)
		log.Problem = refused.Message
		err = nil
	} else if err == nil {
		log.RecordPage, err = s.ops.Audit.SearchRecords(r.ctx, r.actor, filter, patience)
	}
	log.Filter = filter
	if err == nil && r.htmx() && r.QueryParams().Has("found") {
		return r.show(status, views.MoreRecords(log))
	}
	var serversErr, agentsErr, membersErr error
	log.Servers, serversErr = s.ops.Servers.Servers(r.ctx, r.actor)
	log.Agents, agentsErr = s.ops.Agents.Agents(r.ctx, r.actor)
	log.Members, membersErr = s.ops.Members.Members(r.ctx, r.actor)
	if err := cmp.Or(err, serversErr, agentsErr, membersErr); err != nil {
		return err
	}
	if r.htmx() && r.QueryParam("seen") == log.Digest() {
		return r.NoContent(http.StatusNoContent)
	}
	return r.show(status, views.AuditPage(log))
}

func (s *Site) record(r *request) error {
	record, err := s.ops.Audit.Record(r.ctx, r.actor, number(r.Param("seq")))
	if err != nil {
		return err
	}
	tool, err := s.ops.Tools.ToolByName(r.ctx, r.actor, record.ServerID, record.Tool)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return err
	}
	around, err := s.ops.Audit.CallsAround(r.ctx, r.actor, record)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.RecordPage(record, tool, around))
}
