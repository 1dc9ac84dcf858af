package web

import (
	"net/http"
	"slices"

	"toolgate/models"
	"toolgate/proxy/clientconfig"
	"toolgate/views"
	"toolgate/web/ops/servers"
)

func (s *Site) importRoutes() {
	s.get("/servers/new/import", s.importPage)
	s.post("/servers/new/import", s.importServers)
	s.post("/servers/new/import/forget", func(r *request) error {
		err := s.ops.Servers.ForgetImports(r.ctx, r.actor, r.browserKey())
		return r.redirectWithResult(err, "The results are deleted, so their tokens cannot be shown again.", r.path("servers"))
	})
}

func (r *request) browserKey() *models.Keyring {
	return r.site.cookies.BrowserKey(r.Request(), r.signIn.ID)
}

// importPage shows the form, or the result that the query names.
func (s *Site) importPage(r *request) error {
	kept, err := s.ops.Servers.KeptImports(r.ctx, r.actor, r.browserKey())
	if err != nil {
		return err
	}
	id := r.QueryParam("result")
	if at := slices.IndexFunc(kept, func(each servers.KeptImport) bool { return each.ID == id }); at >= 0 {
		return r.show(http.StatusOK, views.ImportResultPage(importResult(kept[at])))
	}
	var form views.Form
	if id != "" {
		form.Error = "That result is no longer kept, or was made in another browser. Its servers and agent still exist: " +
			"rotate the agent's token, and create a new connector token on each server's Connection page."
	}
	var results []views.ImportResult
	for _, each := range kept {
		results = append(results, importResult(each))
	}
	return r.show(http.StatusOK, views.ImportFormPage(form, results))
}

func importResult(kept servers.KeptImport) views.ImportResult {
	return views.ImportResult{ID: kept.ID, Report: kept.Report, Expires: kept.Expires}
}

func (s *Site) importServers(r *request) error {
	key, err := s.cookies.RenewBrowserKey(r.Response(), r.Request(), r.signIn.ID, servers.ImportLife)
	if err != nil {
		return err
	}
	kept, err := s.ops.Servers.ImportAndKeep(r.ctx, r.actor, key, servers.ImportSpec{
		Config:         r.FormValue("config"),
		Client:         clientconfig.Client(r.FormValue("client")),
		Shared:         r.FormValue("who") == "team",
		HeadersFromEnv: r.FormValue("headers_from_env") != "",
	})
	if err != nil {
		return redisplayForm(r, err, func(status int, form views.Form) error { return r.show(status, views.ImportFormPage(form, nil)) })
	}
	if kept.ID != "" {
		r.Response().Header().Set("HX-Push-Url", r.path("servers", "new", "import")+"?result="+kept.ID)
	}
	return r.show(http.StatusOK, views.ImportResultPage(importResult(kept)))
}
