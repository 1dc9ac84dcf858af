package api

import (
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/web/internal/apikeys"
)

func (a *api) apiKeyRoutes() {
	route(a, endpoint{Route: "GET /api-keys", Summary: "List your API keys, or for an admin all the team's."}, a.apiKeys)
	route(a, endpoint{
		Route:   "POST /api-keys",
		Summary: "Create an API key. Its secret is shown once.",
		Status:  http.StatusCreated,
	}, a.createAPIKey)
	route(a, endpoint{Route: "DELETE /api-keys/:key", Summary: "Revoke an API key."}, a.revokeAPIKey)
}

type apiKeyReply struct {
	ID       string      `json:"id"`
	Name     string      `json:"name"`
	Hint     string      `json:"hint"`
	Role     models.Role `json:"role"`
	Maker    string      `json:"maker"`
	Created  time.Time   `json:"created"`
	Expires  *time.Time  `json:"expires"`
	LastUsed *time.Time  `json:"last_used" jsonschema:"To within a minute."`
	APIKey   string      `json:"api_key,omitempty"`
}

func apiKeyOf(key models.APIKey) apiKeyReply {
	return apiKeyReply{ID: key.ID, Name: key.Name, Hint: key.TokenHint, Role: key.Role, Maker: key.Maker,
		Created: key.Created.Time(), Expires: timeOf(key.Expires), LastUsed: timeOf(key.LastUsed)}
}

type apiKeyList struct {
	APIKeys []apiKeyReply `json:"api_keys"`
}

func (a *api) apiKeys(c call, _ none) (apiKeyList, error) {
	keys, err := a.ops.APIKeys.APIKeys(c.ctx, c.actor)
	return apiKeyList{mapSlice(keys, apiKeyOf)}, err
}

func (a *api) createAPIKey(c call, spec apikeys.KeySpec) (apiKeyReply, error) {
	key, secret, err := a.ops.APIKeys.CreateAPIKey(c.ctx, c.actor, spec)
	reply := apiKeyOf(key)
	reply.APIKey = secret
	return reply, err
}

func (a *api) revokeAPIKey(c call, _ none) (none, error) {
	return none{}, a.ops.APIKeys.RevokeAPIKey(c.ctx, c.actor, c.Param("key"))
}
