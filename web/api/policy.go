package api

import (
	"net/http"
	"strconv"

	"toolgate/proxy/policy"
	"toolgate/web/ops"
)

func (a *api) policyRoutes() {
	route(a, endpoint{Route: "GET /servers/:server/policy", Summary: "A server's policy as it was written. The ETag is its version."}, a.policy)
	route(a, endpoint{Route: "PUT /servers/:server/policy", Summary: "Publish the body, YAML or JSON, as a server's policy."}, a.publishPolicy)
}

func (a *api) policy(c call, _ none) (written, error) {
	current, err := a.ops.ServerPolicy(c.ctx, c.actor, c.Param("server"))
	if err != nil {
		return written{}, err
	}
	c.Response().Header().Set("ETag", strconv.Quote(strconv.FormatInt(current.Version, 10)))
	return written{}, c.Blob(http.StatusOK, "application/yaml; charset=utf-8", []byte(current.Text))
}

type publishedReply struct {
	Version int64            `json:"version"`
	Notices []policy.Problem `json:"notices"`
}

func (a *api) publishPolicy(c call, source document) (publishedReply, error) {
	published, err := a.ops.PublishPolicy(c.ctx, c.actor, c.Param("server"), ops.Publication{Source: source})
	return publishedReply{published.Version, published.Notices}, err
}
