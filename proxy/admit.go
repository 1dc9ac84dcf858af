package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// identity is what a request claims, which every new snapshot must bear out.
type identity struct {
	tokenHash string
	viaURL    bool
	// dashboardAgent stands in for the token on calls that the dashboard makes.
	dashboardAgent string
	// consentAgent is the subject of an access token that has been checked.
	consentAgent string
	team, server string
}

func unauthorized(why string) error {
	return refuse(http.StatusUnauthorized, wire.CodeInvalidRequest, "%s", why)
}

func badToken() error {
	return unauthorized(
		"The token is unknown, expired or revoked, or its member may no longer make calls. Create an agent in Toolgate and use its token.",
	)
}

func notFound() error {
	return refuse(http.StatusNotFound, wire.CodeInvalidRequest, "There is no such team or server for this agent. Check the URL.")
}

// agentIn returns the agent that the identity opens, if it may use the URL it came to.
func (id identity) agentIn(s *snapshot, now time.Time) (*agent, error) {
	caller := s.agentsByID[cmp.Or(id.dashboardAgent, id.consentAgent)]
	if caller == nil || caller.Expires.Passed(now) {
		caller = s.agentsByHash[id.tokenHash]
		if caller == nil || !caller.Accepts(id.tokenHash, now) {
			return nil, badToken()
		}
	}
	if id.viaURL && !caller.URLKey {
		return nil, unauthorized(
			"This agent's token is not accepted in the URL. Send it as Authorization: Bearer, or allow ?key= for the agent.",
		)
	}
	if target := s.bySlug[id.server]; s.Slug != id.team || (id.server != "" && (target == nil || !caller.MayUse(target.ID))) {
		return nil, notFound()
	}
	return caller, nil
}

// admit checks all that relay and hub check alike: origin, token, body,
// headers, session, and the team's room for one more request.
func (v *visit) admit(ctx context.Context, r *http.Request, teamSlug, serverSlug string) error {
	if v.proxy.Site.ForeignHost(r) || v.proxy.Site.foreignOrigin(r) {
		return refuse(http.StatusForbidden, wire.CodeInvalidRequest, "The request's Origin or Host is not this Toolgate's.")
	}
	v.identity = identity{team: teamSlug, server: serverSlug}
	if err := v.authenticate(ctx, r); err != nil {
		return err
	}
	v.client = models.Storable(r.UserAgent(), 100)
	switch r.Method {
	case http.MethodPost:
		if err := v.readMessage(ctx, r); err != nil {
			return err
		}
	case http.MethodGet, http.MethodDelete:
	default:
		return methodNotAllowed()
	}
	v.modern = v.request.Modern(r.Header)
	if err := v.openSession(ctx); err != nil {
		return err
	}
	stated := v.request.ClientName()
	if stated != "" {
		v.client = stated
	}
	v.noteSeen(stated)
	return v.occupy(ctx, r.Method == http.MethodGet || v.request.Method == wire.Listen)
}

func methodNotAllowed() error {
	return refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "This is an MCP endpoint. Send JSON-RPC messages to it with POST.")
}

func (v *visit) authenticate(ctx context.Context, r *http.Request) error {
	token := BearerToken(r.Header)
	if token == "" && r.URL.RawQuery != "" {
		token = r.URL.Query().Get("key")
		v.identity.viaURL = true
	}
	teamID, err := v.teamOfToken(ctx, token)
	if err != nil {
		return err
	}
	v.team = v.proxy.team(teamID)
	// A stale yes is caught by the ledger or by verify. A stale no would not be.
	if v.adopt(v.team.snapshot.Load()) == nil {
		return nil
	}
	return v.reload(ctx)
}

func (v *visit) teamOfToken(ctx context.Context, token string) (teamID string, err error) {
	switch {
	case token == "":
		return "", unauthorized("Sign in with OAuth, or send an agent's token as Authorization: Bearer <token>.")
	case strings.HasPrefix(token, models.APIKeyPrefix):
		return "", unauthorized("That is an API key. MCP clients need an agent's token, which starts with " + models.AgentTokenPrefix + ".")
	case !strings.HasPrefix(token, models.AgentTokenPrefix):
		return v.teamOfAccessToken(token)
	}
	v.identity.tokenHash = models.HashToken(token)
	if known, ok := v.proxy.tokens.Load(v.identity.tokenHash); ok {
		return known.(string), nil
	}
	if teamID, err = v.proxy.Store.TeamOfToken(ctx, v.identity.tokenHash); errors.Is(err, models.ErrNotFound) {
		return "", badToken()
	}
	if err == nil {
		v.proxy.tokens.Store(v.identity.tokenHash, teamID)
	}
	return teamID, err
}

// BearerToken returns the token of an Authorization header, or "".
func BearerToken(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (v *visit) adopt(s *snapshot) error {
	caller, err := v.identity.agentIn(s, v.proxy.Store.Now())
	if err == nil {
		v.snapshot = s
		v.agent = caller
	}
	return err
}

// reload moves the visit to the team's current configuration.
func (v *visit) reload(ctx context.Context) error {
	s, err := v.proxy.current(ctx, v.team)
	if errors.Is(err, models.ErrNotFound) {
		return badToken()
	}
	if err != nil {
		return err
	}
	v.verified = true
	return v.adopt(s)
}

// verify is the one read for requests that do not pass the ledger.
func (v *visit) verify(ctx context.Context) error {
	if v.verified {
		return nil
	}
	return v.reload(ctx)
}

type sighting struct {
	at     time.Time
	client string
}

// noteSeen stores that the agent has been in touch, about once a minute.
func (v *visit) noteSeen(client string) {
	t := v.team
	agentID := v.agent.ID
	t.mu.Lock()
	last := t.agentsSeen[agentID]
	since := v.started.Sub(last.at)
	due := since > time.Minute || (client != "" && client != last.client && (last.client == "" || since > time.Second))
	if due {
		t.agentsSeen[agentID] = sighting{v.started, client}
	}
	t.mu.Unlock()
	if due {
		v.proxy.chore(func(ctx context.Context) {
			// Nothing depends on it, and the next sighting tries again.
			_ = v.proxy.Store.Write(ctx, t.id, func(tx *models.TeamTx) error { return tx.NoteAgentSeen(agentID, client) })
		})
	}
}
