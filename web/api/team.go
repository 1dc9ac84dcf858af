package api

import (
	"net/http"

	"toolgate/models"
	"toolgate/proxy/site"
	"toolgate/web/internal/apikeys"
	"toolgate/web/internal/teams"
	"toolgate/web/ops/accounts"
)

func (a *api) teamRoutes() {
	route(a, endpoint{
		Route:   "POST /signup",
		Summary: "Create an account, a team and its first API key.",
		Status:  http.StatusCreated,
		Public:  true,
	}, a.signUp)
	route(a, endpoint{Route: "GET /team", Summary: "The team that the key belongs to."}, a.team)
	route(a, endpoint{Route: "PUT /team/mode", Summary: "Pause the team, make it read-only, or resume it."}, a.setTeamMode)
	route(a, endpoint{Route: "PATCH /team", Summary: "Rename the team, or allow self-approval."}, a.updateTeam)
	route(a, endpoint{
		Route:   "DELETE /team",
		Summary: "Permanently delete the team. confirm must be its slug.",
		Query:   []string{"confirm"},
	}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Teams.DeleteTeam(c.ctx, c.actor, c.QueryParam("confirm"))
	})
	route(a, endpoint{
		Route:   "POST /team/export",
		Summary: "Stream a ZIP of the team's settings, policies and logs, without its secrets.",
	}, func(c call, _ none) (written, error) {
		return written{}, a.downloadTeam(c.Context, c.actor)
	})
	a.memberRoutes()
	a.billingRoutes()
	a.apiKeyRoutes()
}

type teamReply struct {
	Slug         string      `json:"slug"`
	Name         string      `json:"name"`
	Mode         models.Mode `json:"mode"`
	HubURL       string      `json:"hub_url"`
	SelfApproval bool        `json:"self_approval"`
}

type signUpReply struct {
	Team   teamReply `json:"team"`
	APIKey string    `json:"api_key"`
}

type modeRequest struct {
	Mode models.Mode `json:"mode" jsonschema:"active, read_only or paused."`
}

func (a *api) signUp(c call, account accounts.NewAccount) (reply signUpReply, err error) {
	actor, err := a.ops.Accounts.SignUp(c.ctx, account, c.actor.Address)
	if err != nil {
		return reply, err
	}
	c.actor.Team = actor.Team
	if reply.Team, err = a.team(c, none{}); err != nil {
		return reply, err
	}
	_, reply.APIKey, err = a.ops.APIKeys.CreateAPIKey(c.ctx, actor, apikeys.KeySpec{Name: "First key"})
	return reply, err
}

func (a *api) team(c call, _ none) (teamReply, error) {
	team := c.actor.Team
	return teamReply{
		Slug:         team.Slug,
		Name:         team.Name,
		Mode:         team.Mode,
		HubURL:       c.actor.BaseURL + site.HubPath(team.Slug),
		SelfApproval: team.SelfApproval,
	}, nil
}

func (a *api) setTeamMode(c call, request modeRequest) (modeRequest, error) {
	return request, a.ops.Teams.SetTeamMode(c.ctx, c.actor, request.Mode)
}

func (a *api) updateTeam(c call, spec teams.TeamSpec) (_ teamReply, err error) {
	if c.actor.Team, err = a.ops.Teams.UpdateTeam(c.ctx, c.actor, spec); err != nil {
		return teamReply{}, err
	}
	return a.team(c, none{})
}
