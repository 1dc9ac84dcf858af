package web

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"toolgate/proxy/upstream/oauth"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/ops/servers"
)

func (s *Site) connectionRoutes() {
	s.router.GET(oauth.DocumentPath, s.clientDocument)
	// One redirect URI serves all teams. The team's own page checks who is signed in.
	s.router.GET(oauth.CallbackPath, func(c echo.Context) error {
		team := servers.TeamOfState(c.QueryParam("state"))
		if team == "" {
			return &core.Error{
				Kind:    core.Malformed,
				Message: "The authorization server's answer has no state, so Toolgate ignored it. Connect again.",
			}
		}
		return redirect(c, "/t/"+url.PathEscape(team)+"/connections/finish?"+c.QueryParams().Encode())
	})
	s.get("/connections/finish", s.finishConnecting)
	s.get("/servers/:server/connection", func(r *request) error { return s.showConnections(r)(http.StatusOK, views.Form{}) })
	s.post("/servers/:server/connection", s.updateConnecting)
	s.post("/servers/:server/connect", s.startConnecting)
	s.post("/servers/:server/connections/:connection/delete", s.disconnect)
}

func (s *Site) clientDocument(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "max-age=3600")
	return c.JSON(http.StatusOK, oauth.DocumentAt(s.hosts.BaseURL(c.Request())))
}

func (r *request) connectionPage() string { return r.path("servers", r.Param("server"), "connection") }

func (s *Site) connections(r *request) (views.Connections, error) {
	list, err := s.ops.Servers.Connections(r.ctx, r.actor, r.Param("server"))
	if err != nil {
		return views.Connections{}, err
	}
	held, err := s.ops.Servers.HeldNotice(r.ctx, r.actor, list.Server)
	return views.Connections{Server: list.Server, Links: list.Links, Client: list.Client, Command: r.flash.Secret, Held: held}, err
}

func (s *Site) showConnections(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		list, err := s.connections(r)
		if err != nil {
			return err
		}
		if !list.Server.NeedsConnection() {
			return redirect(r.Context, r.path("servers", list.Server.Slug, "settings"))
		}
		return r.show(status, views.ConnectionPage(list, form))
	}
}

// updateConnecting takes either of the page's two forms.
func (s *Site) updateConnecting(r *request) error {
	var spec servers.ServerSpec
	edit := r.formEdit()
	if who := r.FormValue("who"); who == "" {
		spec.ClientSpec = servers.ClientSpec{
			ClientID:        edit.text("client_id"),
			ClientSecret:    r.FormValue("client_secret"),
			Scope:           edit.text("scope"),
			NoDocument:      edit.flag("no_metadata_document"),
			ConfirmedIssuer: r.FormValue("confirmed_issuer"),
		}
	} else if edit.changed("who") {
		spec.Personal = new(who == "each")
	}
	if err := s.ops.Servers.UpdateServer(r.ctx, r.actor, r.Param("server"), spec); err != nil {
		return redisplayForm(r, err, s.showConnections(r))
	}
	return r.redirectWithResult(nil, "Saved.", r.connectionPage())
}

func (s *Site) startConnecting(r *request) error {
	address, err := s.ops.Servers.StartConnecting(r.ctx, r.actor, r.Param("server"))
	if err != nil {
		return r.redirectWithResult(err, "", r.connectionPage())
	}
	// The content security policy lets no form redirect to another site.
	r.Response().Header().Set("Refresh", "0; url="+address)
	return r.show(http.StatusOK, views.LeavingPage(address))
}

func (s *Site) finishConnecting(r *request) error {
	server, err := s.ops.Servers.FinishConnecting(r.ctx, r.actor, r.QueryParams())
	switch {
	case server.Slug == "":
		return r.redirectWithResult(err, "", r.path("servers"))
	case err != nil:
		return r.redirectWithResult(err, "", r.path("servers", server.Slug, "connection"))
	}
	return s.redirectToNewServer(r, server, server.Name+" is connected.")
}

func (s *Site) disconnect(r *request) error {
	err := s.ops.Servers.Disconnect(r.ctx, r.actor, r.Param("server"), r.Param("connection"))
	return r.redirectWithResult(err, "Disconnected.", r.connectionPage())
}
