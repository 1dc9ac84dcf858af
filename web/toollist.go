package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"toolgate/views"
	"toolgate/web/ops/policies"
)

const (
	// reviewsPerPage is few, because each is a diff that someone should read.
	reviewsPerPage = 50
	maxPage        = 1 << 20
)

func (s *Site) toolListRoutes() {
	s.get("/tools", s.allTools)
	s.get("/servers/:server", s.serverTools)
	s.get("/review", s.review)
	s.post("/review", s.answerReview)
}

func (s *Site) toolList(r *request, query url.Values, perPage int) (list views.ToolList, err error) {
	list.Offset = int(min(max(number(query.Get("page")), 1), maxPage)-1) * perPage
	tools, total, err := s.ops.Tools.SearchTools(r.ctx, r.actor, query, list.Offset, perPage)
	list.Total = total
	if err != nil {
		return list, err
	}
	governance, err := s.ops.Policies.GovernanceOf(r.ctx, r.actor, tools)
	for _, tool := range tools {
		governed := governance[tool.ServerID]
		list.Rows = append(
			list.Rows,
			views.ToolRow{
				Governed: views.Governed{Rules: governed.Rules, Versions: governed.Versions},
				Server:   governed.Server,
				Tool:     tool,
			},
		)
	}
	_, waiting, waitingErr := s.ops.Tools.SearchTools(r.ctx, r.actor, url.Values{"server": query["server"], "review": {"waiting"}}, 0, 0)
	list.Waiting = waiting
	return list, cmp.Or(err, waitingErr)
}

func (s *Site) allTools(r *request) error {
	list, err := s.toolList(r, r.QueryParams(), views.ToolsPerPage)
	if err == nil {
		list.Servers, err = s.ops.Servers.Servers(r.ctx, r.actor)
	}
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.ToolsPage(list))
}

func (s *Site) serverTools(r *request) error {
	server, err := s.ops.Servers.Server(r.ctx, r.actor, r.Param("server"))
	if err != nil {
		return err
	}
	query := maps.Clone(r.QueryParams())
	query.Set("server", server.Slug)
	list, err := s.toolList(r, query, views.ToolsPerPage)
	agents, agentsErr := s.ops.Agents.Agents(r.ctx, r.actor)
	if err := cmp.Or(err, agentsErr); err != nil {
		return err
	}
	var governed views.Governed
	if len(list.Rows) > 0 {
		governed = list.Rows[0].Governed
	}
	return r.show(http.StatusOK, views.ServerPage(server, governed, list, len(agents) > 0))
}

func (s *Site) review(r *request) error {
	list, err := s.toolList(r, url.Values{"server": {r.QueryParam("server")}, "review": {"waiting"}, "sort": {"risk"}}, reviewsPerPage)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.ReviewPage(list))
}

func (s *Site) answerReview(r *request) error {
	var sightings []policies.Sighting
	for _, value := range r.Request().PostForm[views.SightingField] {
		id, fingerprint, _ := strings.Cut(value, " ")
		sightings = append(sightings, policies.Sighting{ID: id, Fingerprint: fingerprint})
	}
	accept := r.FormValue("answer") == "accept"
	message := "Hidden. Agents neither see nor call a hidden tool."
	if accept {
		message = "Accepted. The policy's rules apply from the next call."
	}
	back := r.path("review") + "?" + url.Values{"server": {r.QueryParam("server")}}.Encode()
	if id := r.QueryParam("back"); id != "" {
		back = r.path("tools", id)
	}
	return r.after(s.ops.Policies.ReviewTools(r.ctx, r.actor, sightings, accept), message, back)
}
