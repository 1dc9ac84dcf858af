package web

import (
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/api"
	"toolgate/web/ops/proof"
)

// recordsPerStep is checked in about half a second.
const recordsPerStep = 25_000

func (s *Site) exportRoutes() {
	s.get("/audit/export", s.export(models.CallChain))
	s.get("/admin-log/export", s.export(models.AdminChain))
	s.get("/audit/access", func(r *request) error {
		export, err := s.ops.Audit.ExportAccess(r.ctx, r.actor)
		return api.Download(r.Context, export, err)
	})
	s.get("/audit/verify", s.verify)
	s.post("/audit/verify", s.verifyMore)
}

func (s *Site) export(chain models.Chain) func(*request) error {
	return func(r *request) error {
		export, err := s.ops.Audit.ExportMatching(r.ctx, r.actor, chain, r.QueryParams())
		return api.Download(r.Context, export, err)
	}
}

func (s *Site) checkChain(r *request, chain models.Chain, from proof.Progress) (views.ChainCheck, error) {
	p, err := s.ops.Audit.CheckChain(r.ctx, r.actor, chain, from, recordsPerStep)
	check := views.ChainCheck{Chain: chain, First: p.First, Last: p.Last, Signed: p.Signed, Head: p.Head, Done: p.Done(),
		LongestUnsigned: p.LongestUnsigned, UnsignedSince: p.UnsignedSince}
	if p.Break != nil {
		check.BrokenAt = p.Break.Seq
		check.Problem = p.Break.Message
	}
	return check, err
}

func (s *Site) verify(r *request) error {
	chains := []models.Chain{models.CallChain}
	if r.actor.Can(models.ManageTeam) {
		chains = append(chains, models.AdminChain)
	}
	var checks []views.ChainCheck
	for _, chain := range chains {
		check, err := s.checkChain(r, chain, proof.Progress{})
		if err != nil {
			return err
		}
		checks = append(checks, check)
	}
	return r.show(http.StatusOK, views.VerifyPage(checks, s.ops.Audit.CheckpointKey()))
}

// verifyMore is a POST so that no link can start a check beyond a break and show it as whole.
func (s *Site) verifyMore(r *request) error {
	value := func(name string) int64 { return positiveNumber(r.FormValue(name)) }
	chain := models.CallChain
	if r.FormValue("chain") == string(models.AdminChain) {
		chain = models.AdminChain
	}
	check, err := s.checkChain(r, chain, proof.Progress{
		Head:          value("head"),
		UnsignedSince: models.Instant(value("since")),
		Report: proof.Report{
			First:           value("first"),
			Last:            value("last"),
			Signed:          value("signed"),
			LongestUnsigned: time.Duration(value("longest")),
		},
	})
	if err != nil {
		return err
	}
	if r.htmx() {
		return r.show(http.StatusOK, views.ChainCard(check))
	}
	return r.show(http.StatusOK, views.VerifyPage([]views.ChainCheck{check}, s.ops.Audit.CheckpointKey()))
}
