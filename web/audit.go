package web

import (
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
	s.timeZoneRoutes()
}

func (s *Site) audit(r *request) error {
	status := http.StatusOK
	log, err := s.searchAudit(r)
	if refused := formError(err); refused != nil {
		status = int(refused.Kind)
		log.Problem = refused.Message
	} else if err != nil {
		return err
	}
	if r.htmx() && r.QueryParams().Has("found") {
		return r.show(status, views.MoreRecords(log))
	}
	if r.htmx() && r.QueryParam("seen") == log.Digest() {
		return r.NoContent(http.StatusNoContent)
	}
	if log.Servers, err = s.ops.Servers.Servers(r.ctx, r.actor); err != nil {
		return err
	}
	if log.Names, err = s.ops.Audit.RecordNames(r.ctx, r.actor); err != nil {
		return err
	}
	log.Agents = log.Names.Agents
	if log.Members, err = s.ops.Members.Members(r.ctx, r.actor); err != nil {
		return err
	}
	return r.show(status, views.AuditPage(log))
}

// searchAudit returns a page of records. After an error it still returns the filter, for the page to show.
func (s *Site) searchAudit(r *request) (log views.AuditLog, err error) {
	// A search that goes on from an earlier step only has to fill the rest of its page.
	log.Found = int(min(positiveNumber(r.QueryParam("found")), recordsPerPage-1))
	log.Filter, err = s.ops.Audit.RecordFilterOf(r.ctx, r.actor, r.filterQuery())
	log.Filter.Limit = recordsPerPage - log.Found
	log.Filter.Before = positiveNumber(r.QueryParam("before"))
	if err != nil {
		return log, err
	}
	timeLimit := audit.PageTime
	if r.QueryParams().Has("found") {
		timeLimit *= 10
	}
	log.RecordPage, err = s.ops.Audit.SearchRecords(r.ctx, r.actor, log.Filter, timeLimit)
	return log, err
}

func (s *Site) record(r *request) error {
	record, err := s.ops.Audit.Record(r.ctx, r.actor, positiveNumber(r.Param("seq")))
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
	decidedBy, err := s.ops.Audit.DecidingPolicy(r.ctx, r.actor, record)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.RecordDetailPage(views.RecordDetail{Record: record, Tool: tool, Policy: decidedBy, Around: around}))
}

func (s *Site) adminLog(r *request) (err error) {
	var log views.AdminLog
	if log.Actors, log.Actions, err = s.ops.Audit.AdminNames(r.ctx, r.actor); err != nil {
		return err
	}
	log.Filter, err = s.ops.Audit.AdminFilterOf(r.filterQuery())
	if refused := formError(err); refused != nil {
		log.Problem = refused.Message
		return r.show(int(refused.Kind), views.FilteredAdminLogPage(log))
	}
	if err != nil {
		return err
	}
	before := positiveNumber(r.QueryParam("before"))
	if log.Events, log.Next, err = s.ops.Audit.SearchAdminLog(r.ctx, r.actor, log.Filter, before, recordsPerPage); err != nil {
		return err
	}
	return r.show(http.StatusOK, views.FilteredAdminLogPage(log))
}
