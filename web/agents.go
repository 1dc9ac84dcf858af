package web

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/internal/agents"
	"toolgate/web/signin"
)

func (s *Site) agentRoutes() {
	s.get("/agents", func(r *request) error { return s.showAgents(r)(http.StatusOK, views.Form{}) })
	s.post("/agents", s.createAgent)
	s.get("/agents/:agent", func(r *request) error { return s.connect(r, r.flash.Secret) })
	s.post("/agents/:agent", s.reconnect)
	s.get("/agents/:agent/status", s.agentStatus)
	s.get("/agents/:agent/settings", func(r *request) error { return s.showAgentSettings(r)(http.StatusOK, views.Form{}) })
	s.post("/agents/:agent/settings", s.updateAgent)
	s.post("/agents/:agent/mode", s.setAgentMode)
	s.post("/agents/:agent/rotate", s.rotateAgent)
	s.post("/agents/:agent/revoke", s.revokeAgent)
}

func (s *Site) showAgents(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		list, err := s.ops.Agents.Agents(r.ctx, r.actor)
		if err != nil {
			return err
		}
		servers, err := s.ops.Servers.Servers(r.ctx, r.actor)
		if err != nil {
			return err
		}
		return r.show(status, views.AgentsPage(list, servers, form))
	}
}

func (r *request) agentSpec() agents.AgentSpec {
	spec := agents.AgentSpec{
		Name:       new(r.FormValue("name")),
		Expires:    new(r.FormValue("expires")),
		URLKey:     new(r.FormValue("url_key") != ""),
		Unattended: new(r.FormValue("unattended") != ""),
		TeamOwned:  r.FormValue("team_owned") != "",
		AllServers: r.FormValue("scope") != "chosen",
	}
	if !spec.AllServers {
		spec.Servers = append([]string{}, r.Request().PostForm["servers"]...)
	}
	return spec
}

func (s *Site) createAgent(r *request) error {
	agent, token, err := s.ops.Agents.CreateAgent(r.ctx, r.actor, r.agentSpec())
	if err != nil {
		return redisplayForm(r, err, s.showAgents(r))
	}
	return r.redirectWith(signin.Flash{Secret: token}, r.path("agents", agent.ID))
}

func (s *Site) agentAndServers(r *request) (models.Agent, []models.Server, error) {
	agent, err := s.ops.Agents.Agent(r.ctx, r.actor, r.Param("agent"))
	if err != nil {
		return agent, nil, err
	}
	servers, err := s.ops.Servers.Servers(r.ctx, r.actor)
	return agent, servers, err
}

func (s *Site) connect(r *request, token string) error {
	agent, servers, err := s.agentAndServers(r)
	if err != nil {
		return err
	}
	latest, err := s.ops.Audit.LatestRecords(r.ctx, r.actor, models.RecordFilter{AgentID: agent.ID, Limit: 1})
	if err != nil {
		return err
	}
	if agent.Kind == models.OAuthAgent {
		consent, err := s.ops.Agents.Consent(r.ctx, r.actor, agent)
		if err != nil {
			return err
		}
		return r.show(http.StatusOK, views.OAuthAgentPage(agent, consent, latest))
	}
	page := views.Connection{Latest: latest, Agent: agent, Slugs: agent.ServerSlugs(servers), Client: r.FormValue("client")}
	if slices.Contains(page.Slugs, r.FormValue("server")) {
		page.Slug = r.FormValue("server")
	}
	if models.HashToken(token) == agent.TokenHash {
		page.Token = token
	}
	if page.Tools, err = s.ops.Agents.OfferedTools(r.ctx, r.actor, agent, page.Slug); err != nil {
		return err
	}
	return r.show(http.StatusOK, views.ConnectPage(page))
}

// reconnect shows another client's snippet. It is a POST because the page hands
// back the token, which Toolgate no longer has and a URL must not hold.
func (s *Site) reconnect(r *request) error {
	choice := url.Values{"client": {r.FormValue("client")}, "server": {r.FormValue("server")}}
	r.Response().Header().Set("HX-Replace-Url", r.path("agents", r.Param("agent"))+"?"+choice.Encode())
	return s.connect(r, r.FormValue("token"))
}

func (s *Site) agentStatus(r *request) error {
	agent, err := s.ops.Agents.Agent(r.ctx, r.actor, r.Param("agent"))
	if err != nil {
		return err
	}
	latest, err := s.ops.Audit.LatestRecords(r.ctx, r.actor, models.RecordFilter{AgentID: agent.ID, Limit: 1})
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.AgentStatus(agent, latest))
}

func (s *Site) showAgentSettings(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		agent, servers, err := s.agentAndServers(r)
		if err != nil {
			return err
		}
		return r.show(status, views.AgentSettingsPage(agent, servers, form))
	}
}

func (s *Site) updateAgent(r *request) error {
	spec := r.agentSpec()
	// The form shows only a date, so an untouched one must not move the exact time.
	if *spec.Expires == r.FormValue("expires_was") {
		spec.Expires = nil
	}
	if err := s.ops.Agents.UpdateAgent(r.ctx, r.actor, r.Param("agent"), spec); err != nil {
		return redisplayForm(r, err, s.showAgentSettings(r))
	}
	return r.redirectWithResult(nil, "Saved. This applies to the agent's next call.", r.path("agents", r.Param("agent"), "settings"))
}

func (s *Site) setAgentMode(r *request) error {
	err := s.ops.Agents.SetAgentMode(r.ctx, r.actor, r.Param("agent"), r.mode())
	return r.redirectWithResult(err, "The agent is now "+views.ModeLabel(r.mode())+".", r.path("agents", r.Param("agent"), "settings"))
}

func (s *Site) rotateAgent(r *request) error {
	grace := time.Duration(min(positiveNumber(r.FormValue("grace_hours")), 1<<20)) * time.Hour
	token, err := s.ops.Agents.RotateAgent(r.ctx, r.actor, r.Param("agent"), grace)
	if err != nil {
		return r.redirectWithResult(err, "", r.path("agents", r.Param("agent"), "settings"))
	}
	return r.redirectWith(signin.Flash{Secret: token}, r.path("agents", r.Param("agent")))
}

func (s *Site) revokeAgent(r *request) error {
	err := s.ops.Agents.RevokeAgent(r.ctx, r.actor, r.Param("agent"))
	return r.redirectWithResult(err, "The agent is revoked. Its token no longer works.", r.path("agents"))
}
