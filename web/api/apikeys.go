package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"toolgate/models"
	"toolgate/web/internal/apikeys"
	"toolgate/web/internal/core"
)

// survivorsHeader carries the warning, because the released reply has no body.
const survivorsHeader = "Toolgate-Surviving-Keys"

func (a *api) apiKeyRoutes() {
	route(a, endpoint{Route: "GET /api-keys", Summary: "List your API keys, or for an admin all the team's."}, a.apiKeys)
	route(a, endpoint{
		Route:   "POST /api-keys",
		Summary: "Create an API key. Its secret is shown once.",
		Status:  http.StatusCreated,
	}, a.createAPIKey)
	route(a, endpoint{
		Route: "DELETE /api-keys/:key",
		Summary: "Revoke an API key. The keys that were made with it keep working, and the header " + survivorsHeader +
			" lists their ids. With cascade=true they are revoked too.",
		Query: []string{"cascade"},
	}, a.revokeAPIKey)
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
	MadeWith string      `json:"made_with,omitempty" jsonschema:"Names the key that created this one."`
	ParentID string      `json:"parent_id,omitempty" jsonschema:"Its nearest ancestor that is not revoked."`
	APIKey   string      `json:"api_key,omitempty"`
}

func apiKeyOf(key models.APIKey) apiKeyReply {
	return apiKeyReply{ID: key.ID, Name: key.Name, Hint: key.TokenHint, Role: key.Role, Maker: key.Maker,
		Created: key.Created.Time(), Expires: timeOf(key.Expires), LastUsed: timeOf(key.LastUsed),
		MadeWith: key.MadeWith, ParentID: key.ParentID}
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
	cascade, err := strconv.ParseBool(cmp.Or(c.QueryParam("cascade"), "false"))
	if err != nil {
		return none{}, &core.Error{Kind: core.Malformed, Field: "cascade", Message: "The parameter cascade must be true or false."}
	}
	descendants, err := a.ops.APIKeys.RevokeKeyFamily(c.ctx, c.actor, c.Param("key"), cascade)
	if err == nil && !cascade && len(descendants) > 0 {
		ids := mapSlice(descendants, func(key models.APIKey) string { return key.ID })
		c.Response().Header().Set(survivorsHeader, core.WithCommas(ids))
	}
	return none{}, err
}
