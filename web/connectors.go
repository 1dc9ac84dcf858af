package web

import (
	"net/http"

	"toolgate/views"
	"toolgate/web/ops/servers"
	"toolgate/web/signin"
)

func (s *Site) connectorRoutes() {
	s.get("/servers/new/local", s.newConnector)
	s.post("/servers/new/local", s.addConnector)
	s.get("/servers/:server/connector", s.connectorStatus)
	s.post("/servers/:server/connector", s.newConnectorToken)
}

func (s *Site) addConnector(r *request) error {
	offer, err := s.postedOffer(r)
	if err != nil {
		return err
	}
	server, key, err := s.ops.Servers.AddConnector(r.ctx, r.actor,
		servers.ServerSpec{Name: r.FormValue("name"), Command: new(r.FormValue("command")), Personal: new(r.FormValue("who") == "each")})
	if err != nil {
		return redisplayForm(r, err, func(status int, form views.Form) error { return r.show(status, views.AddLocalPage(form, offer)) })
	}
	return r.redirectWith(signin.Flash{Secret: key.Command}, r.path("servers", server.Slug, "connection"))
}

func (s *Site) newConnectorToken(r *request) error {
	key, err := s.ops.Servers.NewConnectorToken(r.ctx, r.actor, r.Param("server"))
	if err != nil {
		return r.redirectWithResult(err, "", r.connectionPage())
	}
	return r.redirectWith(signin.Flash{Secret: key.Command}, r.connectionPage())
}

func (s *Site) connectorStatus(r *request) error {
	connections, err := s.connections(r)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.ConnectorStatus(connections))
}
