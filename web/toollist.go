package web

import (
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
	list.Offset = int(min(max(positiveNumber(query.Get("page")), 1), maxPage)-1) * perPage
	tools, total, err := s.ops.Tools.SearchTools(r.ctx, r.actor, query, list.Offset, perPage)
	if err != nil {
		return list, err
	}
	list.Total = total
	byServer, err := s.ops.Policies.RulesByServer(r.ctx, r.actor, tools)
	if err != nil {
		return list, err
	}
	for _, tool := range tools {
		found := byServer[tool.ServerID]
		rules := views.Governed{Rules: found.Rules, Versions: found.Versions}
		list.Rows = append(list.Rows, views.ToolRow{Governed: rules, Server: found.Server, Tool: tool, Policies: found.Policies})
	}
	list.Counts, err = s.ops.Tools.ToolCounts(r.ctx, r.actor)
	return list, err
}

func (s *Site) allTools(r *request) error {
	list, err := s.toolList(r, r.QueryParams(), views.ToolsPerPage)
	if err != nil {
		return err
	}
	if list.Servers, err = s.ops.Servers.Servers(r.ctx, r.actor); err != nil {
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
	if err != nil {
		return err
	}
	agents, err := s.ops.Agents.Agents(r.ctx, r.actor)
	if err != nil {
		return err
	}
	var rules views.Governed
	if len(list.Rows) > 0 {
		rules = list.Rows[0].Governed
	}
	return r.show(http.StatusOK, views.ServerPage(server, rules, list, len(agents) > 0))
}

func (s *Site) review(r *request) error {
	list, err := s.toolList(r, url.Values{"server": {r.QueryParam("server")}, "review": {"waiting"}, "sort": {"risk"}}, reviewsPerPage)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.ReviewPage(list))
}

func (s *Site) answerReview(r *request) error {
	var reviewed []policies.ReviewedTool
	for _, value := range r.Request().PostForm[views.ReviewedToolField] {
		id, seen, _ := strings.Cut(value, " ")
		fingerprint, classifier, _ := strings.Cut(seen, " ")
		reviewed = append(reviewed, policies.ReviewedTool{ID: id, Fingerprint: fingerprint, Classifier: int(positiveNumber(classifier))})
	}
	back := r.path("review") + "?" + url.Values{"server": {r.QueryParam("server")}}.Encode()
	if id := r.QueryParam("back"); id != "" {
		back = r.path("tools", id)
	}
	message, err := s.applyReviewAnswer(r, reviewed)
	if err != nil || len(reviewed) > 1 {
		return r.redirectWithResult(err, message, back)
	}
	tool, governing, err := s.toolPolicies(r, reviewed[0].ID)
	return r.redirectWithResult(err, message+" "+governing.Outcome(tool), back)
}

func (s *Site) applyReviewAnswer(r *request, reviewed []policies.ReviewedTool) (message string, err error) {
	answer := r.FormValue("answer")
	if answer == "keep" {
		return "The rating stays as it is.", s.ops.Policies.KeepRatings(r.ctx, r.actor, reviewed)
	}
	if answer != "accept" && answer != "restore" {
		err := s.ops.Policies.ReviewTools(r.ctx, r.actor, reviewed, false)
		return "Hidden in every policy. Agents neither see nor call a hidden tool.", err
	}
	if err := s.ops.Policies.ReviewTools(r.ctx, r.actor, reviewed, true); err != nil {
		return "", err
	}
	if answer == "restore" {
		for _, tool := range reviewed {
			if err := s.ops.Policies.UnhideTool(r.ctx, r.actor, tool.ID); err != nil {
				return "", err
			}
		}
	}
	return "Accepted. The policies' rules apply from the next call.", nil
}
