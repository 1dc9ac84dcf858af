package api

import (
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/web/ops"
)

func (a *api) teamRoutes() {
	route(a, endpoint{Route: "POST /signup", Summary: "Make an account, a team and its first API key.", Status: http.StatusCreated, Public: true}, a.signUp)
	route(a, endpoint{Route: "GET /team", Summary: "The team that the key belongs to."}, a.team)
	route(a, endpoint{Route: "PUT /team/mode", Summary: "Pause the team, make it read-only, or resume it."}, a.setTeamMode)
	route(a, endpoint{Route: "GET /members", Summary: "List the team's members."}, a.members)
	route(a, endpoint{Route: "PUT /members/:member/groups", Summary: "Set a member's groups."}, a.setGroups)
	route(a, endpoint{Route: "GET /api-keys", Summary: "List the team's API keys."}, a.apiKeys)
	route(a, endpoint{Route: "POST /api-keys", Summary: "Make an API key. Its secret is shown once.", Status: http.StatusCreated}, a.createAPIKey)
	route(a, endpoint{Route: "DELETE /api-keys/:key", Summary: "Revoke an API key."}, a.revokeAPIKey)
}

type teamReply struct {
	Slug   string      `json:"slug"`
	Name   string      `json:"name"`
	Mode   models.Mode `json:"mode"`
	HubURL string      `json:"hub_url"`
}

type signUpReply struct {
	Team   teamReply `json:"team"`
	APIKey string    `json:"api_key"`
}

type modeRequest struct {
	Mode models.Mode `json:"mode" jsonschema:"active, read_only or paused."`
}

func (a *api) signUp(c call, account ops.NewAccount) (reply signUpReply, err error) {
	actor, err := a.ops.SignUp(c.ctx, account, c.actor.Address)
	if err != nil {
		return reply, err
	}
	c.actor.Team = actor.Team
	if reply.Team, err = a.team(c, none{}); err == nil {
		_, reply.APIKey, err = a.ops.CreateAPIKey(c.ctx, actor, "First key")
	}
	return reply, err
}

func (a *api) team(c call, _ none) (teamReply, error) {
	team := c.actor.Team
	return teamReply{Slug: team.Slug, Name: team.Name, Mode: team.Mode, HubURL: c.actor.BaseURL + proxy.HubPath(team.Slug)}, nil
}

func (a *api) setTeamMode(c call, request modeRequest) (modeRequest, error) {
	return request, a.ops.SetTeamMode(c.ctx, c.actor, request.Mode)
}

type memberReply struct {
	ID     string      `json:"id"`
	Email  string      `json:"email"`
	Role   models.Role `json:"role"`
	Groups []string    `json:"groups"`
}

type memberList struct {
	Members []memberReply `json:"members"`
}

func (a *api) members(c call, _ none) (memberList, error) {
	members, err := a.ops.Members(c.ctx, c.actor)
	return memberList{each(members, func(m models.Member) memberReply { return memberReply{m.ID, m.Email, m.Role, m.Groups} })}, err
}

type groupsRequest struct {
	Groups []string `json:"groups"`
}

func (a *api) setGroups(c call, request groupsRequest) (none, error) {
	return none{}, a.ops.SetMemberGroups(c.ctx, c.actor, c.Param("member"), request.Groups)
}

type apiKeyReply struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Hint    string    `json:"hint"`
	Created time.Time `json:"created"`
	APIKey  string    `json:"api_key,omitempty"`
}

func apiKeyOf(key models.APIKey) apiKeyReply {
	return apiKeyReply{ID: key.ID, Name: key.Name, Hint: key.TokenHint, Created: key.Created.Time()}
}

type apiKeyList struct {
	APIKeys []apiKeyReply `json:"api_keys"`
}

func (a *api) apiKeys(c call, _ none) (apiKeyList, error) {
	keys, err := a.ops.APIKeys(c.ctx, c.actor)
	return apiKeyList{each(keys, apiKeyOf)}, err
}

type nameRequest struct {
	Name string `json:"name"`
}

func (a *api) createAPIKey(c call, request nameRequest) (apiKeyReply, error) {
	key, secret, err := a.ops.CreateAPIKey(c.ctx, c.actor, request.Name)
	reply := apiKeyOf(key)
	reply.APIKey = secret
	return reply, err
}

func (a *api) revokeAPIKey(c call, _ none) (none, error) {
	return none{}, a.ops.RevokeAPIKey(c.ctx, c.actor, c.Param("key"))
}
