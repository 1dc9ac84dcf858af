package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

// identity is what a request claims, which every new snapshot must confirm.
type identity struct {
	tokenHash string
	viaURL    bool
	// onHub is set for a client of the hub, and except lists the servers that it has entries of their own for.
	onHub  bool
	except []string
	// dashboardAgent replaces the token on calls that the dashboard makes.
	dashboardAgent string
	// oauthAgent is the subject of an access token that has been checked.
	oauthAgent string
	// team and server are the slugs in the URL. The server is "" on the hub.
	team, server string
	// ownTeam says that the URL leaves the team to the token.
	ownTeam bool
}

func unauthorized(why string) error {
	return refuse(http.StatusUnauthorized, wire.CodeInvalidRequest, "%s", why)
}

func badToken() error {
	return unauthorized("The token is unknown, expired or revoked, or its member may no longer make calls. " +
		"Create an agent in Toolgate and use its token.")
}

// agentIn returns the identity's agent, if it may use the URL that it came to.
func (id *identity) agentIn(s *snapshot.Snapshot, now time.Time) (*snapshot.Agent, error) {
	agent := s.AgentsByID[cmp.Or(id.dashboardAgent, id.oauthAgent)]
	if agent == nil || agent.Expires.Passed(now) {
		agent = s.AgentsByHash[id.tokenHash]
		if agent == nil || !agent.Accepts(id.tokenHash, now) {
			return nil, badToken()
		}
	}
	if id.viaURL && !agent.URLKey {
		return nil, unauthorized(
			"This agent's token is not accepted in the URL. Send it as Authorization: Bearer, or allow ?key= for the agent.",
		)
	}
	if (s.Slug != id.team && !id.ownTeam) || (id.server != "" && s.ServerFor(agent, id.server) == nil) {
		return nil, refuse(http.StatusNotFound, wire.CodeInvalidRequest, "There is no such team or server for this agent. Check the URL.")
	}
	if id.onHub {
		return s.OnHub(agent, id.except), nil
	}
	return agent, nil
}

func authenticate(ctx context.Context, r *request, hr *http.Request) error {
	token := BearerToken(hr.Header)
	if token == "" && hr.URL.RawQuery != "" {
		token = hr.URL.Query().Get("key")
		r.identity.viaURL = true
	}
	teamID, err := teamOfToken(ctx, r, token)
	if err != nil {
		return err
	}
	r.team = r.proxy.teams.get(teamID)
	r.proxy.Store.NoteCalling(teamID)
	// A stale yes is caught by the ledger or by verify. A stale no would not be.
	if r.useSnapshot(r.team.snapshot.Load()) == nil {
		return nil
	}
	return r.reload(ctx)
}

func teamOfToken(ctx context.Context, r *request, token string) (teamID string, err error) {
	switch {
	case token == "":
		return "", unauthorized("Sign in with OAuth, or send an agent's token as Authorization: Bearer <token>.")
	case strings.HasPrefix(token, models.APIKeyPrefix):
		return "", unauthorized("That is an API key. MCP clients need an agent's token, which starts with " + models.AgentTokenPrefix + ".")
	case !strings.HasPrefix(token, models.AgentTokenPrefix):
		return teamOfAccessToken(r, token)
	}
	hash := models.HashToken(token)
	r.identity.tokenHash = hash
	if known, ok := r.proxy.tokens.Load(hash); ok {
		return known.(string), nil
	}
	teamID, err = r.proxy.Store.TeamOfToken(ctx, hash)
	if errors.Is(err, models.ErrNotFound) {
		return "", badToken()
	}
	if err != nil {
		return "", fmt.Errorf("looking up the token: %w", err)
	}
	r.proxy.tokens.Store(hash, teamID)
	return teamID, nil
}

// BearerToken returns the token of an Authorization header, or "".
func BearerToken(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
