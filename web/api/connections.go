package api

import (
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream/oauth"
	"toolgate/web/ops/servers"
)

func (a *api) connectionRoutes() {
	route(a, endpoint{
		Route:   "GET /servers/:server/connections",
		Summary: "A server's connections: the team's, or your own and, for admins, everyone's.",
	}, a.connections)
	route(a, endpoint{
		Route:   "POST /servers/:server/connect",
		Status:  http.StatusCreated,
		Summary: "Begin an OAuth connection. Open the URL within 15 minutes, in a browser that is signed in as the key's member.",
	}, a.startConnecting)
	route(a, endpoint{
		Route:   "POST /servers/:server/connector",
		Status:  http.StatusCreated,
		Summary: "Create a connector's token: the team's, or your own for a personal server. It replaces the previous one.",
	}, a.newConnectorToken)
	route(a, endpoint{Route: "DELETE /servers/:server/connections/:connection", Summary: "Remove a connection."}, a.disconnect)
}

type connectionReply struct {
	ID          string        `json:"id"`
	Shared      bool          `json:"shared"`
	Member      string        `json:"member" jsonschema:"Who created it."`
	Health      models.Health `json:"health"`
	Detail      string        `json:"health_detail,omitempty"`
	Scope       string        `json:"scope,omitempty"`
	WantedScope string        `json:"wanted_scope,omitempty" jsonschema:"Scopes that the server needs but was not granted. Reconnecting requests them."`
	TokenHint   string        `json:"token_hint,omitempty"`
	Seen        *time.Time    `json:"seen,omitempty" jsonschema:"When its connector was last seen."`
	Created     time.Time     `json:"created"`
}

type oauthClientReply struct {
	Issuer       string              `json:"issuer"`
	ListedIssuer string              `json:"listed_issuer,omitempty" jsonschema:"The address that the server lists, where an admin confirmed another issuer."`
	Resource     string              `json:"resource"`
	RedirectURI  string              `json:"redirect_uri"`
	Registration models.Registration `json:"registration,omitempty"`
	ClientID     string              `json:"client_id,omitempty"`
	HasSecret    bool                `json:"has_secret"`
	Scope        string              `json:"scope,omitempty"`
	NoDocument   bool                `json:"no_metadata_document"`
}

type connectionList struct {
	Connections []connectionReply `json:"connections"`
	OAuthClient *oauthClientReply `json:"oauth_client,omitempty" jsonschema:"For admins."`
}

func (a *api) connections(c call, _ none) (connectionList, error) {
	list, err := a.ops.Servers.Connections(c.ctx, c.actor, c.Param("server"))
	reply := connectionList{Connections: mapSlice(list.Links, func(link models.Link) connectionReply {
		return connectionReply{
			ID:          link.ID,
			Shared:      link.MemberID == "",
			Member:      link.Maker,
			Health:      link.Health,
			Detail:      link.Detail,
			Scope:       link.Scope,
			WantedScope: link.WantedScope,
			TokenHint:   link.TokenHint,
			Seen:        timeOf(link.Seen),
			Created:     link.Created.Time(),
		}
	})}
	if client := list.Client; client.Issuer != "" {
		reply.OAuthClient = &oauthClientReply{
			Issuer:       client.Issuer,
			ListedIssuer: client.ListedIssuer,
			Resource:     client.Resource,
			RedirectURI:  c.actor.BaseURL + oauth.CallbackPath,
			Registration: client.Registration,
			ClientID:     client.ID,
			HasSecret:    client.Secret != "",
			Scope:        client.Scope,
			NoDocument:   client.NoDocument,
		}
	}
	return reply, err
}

type authorizationReply struct {
	URL string `json:"authorization_url"`
}

func (a *api) startConnecting(c call, _ none) (authorizationReply, error) {
	address, err := a.ops.Servers.StartConnecting(c.ctx, c.actor, c.Param("server"))
	return authorizationReply{address}, err
}

func (a *api) disconnect(c call, _ none) (none, error) {
	return none{}, a.ops.Servers.Disconnect(c.ctx, c.actor, c.Param("server"), c.Param("connection"))
}

func (a *api) newConnectorToken(c call, _ none) (servers.ConnectorKey, error) {
	return a.ops.Servers.NewConnectorToken(c.ctx, c.actor, c.Param("server"))
}
