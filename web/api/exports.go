package api

import (
	"math"
	"mime"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/web/internal/turns"
	"toolgate/web/ops/audit"
	"toolgate/web/ops/proof"
)

func (a *api) exportRoutes() {
	route(a, endpoint{
		Route:   "GET /audit/export",
		Summary: "Stream the records, oldest first. Unfiltered JSON Lines can be verified offline.",
		Query:   append(audit.RecordFilterKeys(), "format"),
	}, a.export(models.CallChain))
	route(a, endpoint{Route: "GET /audit/verify", Summary: "Check the stored chain of records."}, a.verify(models.CallChain))
	route(a, endpoint{
		Route:   "GET /admin-log",
		Summary: "List changes to the team, newest first.",
		Query:   append(audit.AdminFilterKeys(), "limit", "cursor"),
	}, a.adminLog)
	route(a, endpoint{
		Route:   "GET /admin-log/export",
		Summary: "Stream the admin log, oldest first.",
		Query:   append(audit.AdminFilterKeys(), "format"),
	}, a.export(models.AdminChain))
	route(a, endpoint{Route: "GET /admin-log/verify", Summary: "Check the stored chain of changes."}, a.verify(models.AdminChain))
	route(a, endpoint{Route: "GET /access/export", Summary: "Who can call what, as CSV."}, a.exportAccess)
}

// downloadBytes stands for the batch of records that a download keeps while it waits for its client.
const downloadBytes = 1 << 20

// Download streams an export. If it fails midway the connection is cut, so that
// half a file cannot pass for a whole one.
func Download(c echo.Context, export audit.Export, err error) error {
	if err != nil {
		return err
	}
	if err := turns.CountReply(c, downloadBytes); err != nil {
		return err
	}
	header := c.Response().Header()
	header.Set("Content-Type", export.ContentType)
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": export.FileName}))
	if err = export.Write(c.Response()); err != nil && c.Response().Committed {
		c.Error(err)
		panic(http.ErrAbortHandler)
	} else if err != nil {
		header.Del("Content-Disposition")
		header.Del("Content-Type")
	}
	return err
}

func (a *api) export(chain models.Chain) func(call, none) (written, error) {
	return func(c call, _ none) (written, error) {
		export, err := a.ops.Audit.ExportMatching(c.ctx, c.actor, chain, c.QueryParams())
		return written{}, Download(c.Context, export, err)
	}
}

func (a *api) exportAccess(c call, _ none) (written, error) {
	export, err := a.ops.Audit.ExportAccess(c.ctx, c.actor)
	return written{}, Download(c.Context, export, err)
}

type verifyReply struct {
	OK bool `json:"ok"`
	proof.Report
	Break     *proof.Break `json:"break,omitempty"`
	PublicKey string       `json:"public_key"`
}

func (a *api) verify(chain models.Chain) func(call, none) (verifyReply, error) {
	return func(c call, _ none) (verifyReply, error) {
		progress, err := a.ops.Audit.CheckChain(c.ctx, c.actor, chain, proof.Progress{}, math.MaxInt64/2)
		return verifyReply{progress.Break == nil, progress.Report, progress.Break, a.ops.Audit.CheckpointKey()}, err
	}
}

type eventPage struct {
	Events     []proof.EventLine `json:"events"`
	NextCursor string            `json:"next_cursor" jsonschema:"Empty on the last page."`
}

func (a *api) adminLog(c call, _ none) (page eventPage, err error) {
	limit, cursor, err := c.paging()
	if err != nil {
		return page, err
	}
	filter, err := a.ops.Audit.AdminFilterOf(c.QueryParams())
	if err != nil {
		return page, err
	}
	events, next, err := a.ops.Audit.SearchAdminLog(c.ctx, c.actor, filter, cursor, limit)
	page.Events = mapSlice(events, proof.LineOf)
	if next != 0 {
		page.NextCursor = strconv.FormatInt(next, 10)
	}
	return page, err
}
