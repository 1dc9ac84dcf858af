package web

import (
	"cmp"
	"fmt"
	"net/http"

	"toolgate/views"
	"toolgate/web/ops"
)

func (s *Site) policyRoutes() {
	s.get("/servers/:server/policy", func(r *request) error { return s.showPolicy(r)(http.StatusOK, views.Form{}) })
	s.post("/servers/:server/policy", s.publishPolicy)
	s.get("/policies/:policy/versions/:version", s.policyVersion)
}

func (s *Site) showPolicy(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		server, err := s.ops.Server(r.ctx, r.actor, r.Param("server"))
		current, policyErr := s.ops.ServerPolicy(r.ctx, r.actor, r.Param("server"))
		if err := cmp.Or(err, policyErr); err != nil {
			return err
		}
		return r.show(status, views.PolicyPage(server, current, form))
	}
}

func (s *Site) publishPolicy(r *request) error {
	published, err := s.ops.PublishPolicy(r.ctx, r.actor, r.Param("server"),
		ops.Publication{Source: []byte(r.FormValue("text")), BasedOn: number(r.FormValue("based_on"))})
	if err != nil {
		return retry(r, err, s.showPolicy(r))
	}
	return r.after(nil, fmt.Sprintf("Version %d is in force.", published.Version), r.path("servers", r.Param("server"), "policy"))
}

func (s *Site) policyVersion(r *request) error {
	version, err := s.ops.PolicyVersion(r.ctx, r.actor, r.Param("policy"), number(r.Param("version")))
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.PolicyVersionPage(version))
}
