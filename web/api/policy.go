package api

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/web/internal/core"
	"toolgate/web/internal/turns"
	"toolgate/web/ops/policies"
)

const namedPolicyPath = "/servers/:server/policies/:name"

func (a *api) policyRoutes() {
	a.documentRoutes("/servers/:server/policy", "a server's default policy")
	a.documentRoutes(namedPolicyPath, "a named policy")
	a.documentRoutes("/baseline", "the team's baseline")
	a.namedPolicyRoutes()
	route(a, endpoint{Route: "GET /recipes", Summary: "Tested policies to start from."}, recipes)
	route(a, endpoint{Route: "POST /audit/:seq/test", Summary: "Publish a record as a test of the policy that decided it."}, a.recordAsTest)
}

// documentRoutes declares what can be done with each kind of policy.
func (a *api) documentRoutes(path, what string) {
	at := func(method, suffix, summary string, query ...string) endpoint {
		return endpoint{Route: method + " " + path + suffix, Summary: strings.Replace(summary, "%s", what, 1), Query: query}
	}
	route(a, at("GET", "", "The text of %s. The ETag is its version."), a.policy)
	route(
		a,
		at("PUT", "", "Publish the body, YAML or JSON, as %s. With base or If-Match, only on top of that version.", "base", "note"),
		a.publishPolicy,
	)
	route(a, at("GET", "/tools", "Each tool's verdict under %s, and where it comes from."), a.policyTools)
	route(a, at("POST", "/edit", "Apply edits to the text of %s, keeping its comments. Nothing is stored."), a.editPolicy)
	route(
		a,
		at("POST", "/review", "Check the body as %s, compare it with the current version, and replay recorded calls. Nothing is stored.",
			"limit", "offset"),
		a.reviewPolicy,
	)
	route(a, at("GET", "/versions", "The history of %s, newest first.", "before"), a.policyHistory)
	route(
		a,
		at("GET", "/versions/:version", "One version of %s, with its diff from the one before or from another.", "against"),
		a.policyVersion,
	)
	route(a, at("POST", "/versions/:version/rollback", "Publish an earlier version of %s again.", "base"), a.rollBackPolicy)
	if strings.Contains(path, ":server") {
		route(a, at("GET", "/suggestion", "The most restrictive policy that allows the calls that ran under %s."), a.suggestPolicy)
	}
}

func (c call) policyRef() policies.PolicyRef {
	return policies.PolicyRef{Server: c.Param("server"), Name: c.Param("name")}
}

// pathNumber answers a part that is no number as it does an unknown one.
func (c call) pathNumber(name string) (int64, error) {
	n, err := strconv.ParseInt(c.Param(name), 10, 64)
	if err != nil {
		return 0, models.ErrNotFound
	}
	return n, nil
}

// basedOn reads the version that a change builds on, or nil for any.
func (c call) basedOn() (*int64, error) {
	if c.QueryParam("base") != "" {
		base, err := c.number("base", 0)
		return &base, err
	}
	match := c.Request().Header.Get("If-Match")
	if match == "" || match == "*" {
		return nil, nil
	}
	base, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(match, "W/"), `"`), 10, 64)
	if err != nil {
		return nil, &core.Error{Kind: core.Malformed, Message: `If-Match must be the ETag that GET returned, such as "3".`}
	}
	return &base, nil
}

func (a *api) policy(c call, _ none) (written, error) {
	live, err := a.ops.Policies.Policy(c.ctx, c.actor, c.policyRef())
	if err != nil {
		return written{}, err
	}
	if err := turns.CountReply(c, len(live.Text)); err != nil {
		return written{}, err
	}
	c.Response().Header().Set("ETag", strconv.Quote(strconv.FormatInt(live.Version, 10)))
	return written{}, c.Blob(http.StatusOK, "application/yaml; charset=utf-8", []byte(live.Text))
}

func (a *api) publishPolicy(c call, source document) (policies.Published, error) {
	base, err := c.basedOn()
	if err != nil {
		return policies.Published{}, err
	}
	return a.ops.Policies.PublishPolicy(c.ctx, c.actor, c.policyRef(),
		policies.Publication{Source: source, Note: c.QueryParam("note"), BasedOn: base})
}

type versionReply struct {
	PolicyID string    `json:"policy_id"`
	Version  int64     `json:"version"`
	Author   string    `json:"author"`
	Note     string    `json:"note"`
	Time     time.Time `json:"time"`
	Text     string    `json:"text,omitempty"`
	Diff     string    `json:"diff,omitempty"`
}

func versionOf(v models.PolicyVersion) versionReply {
	return versionReply{PolicyID: v.PolicyID, Version: v.Version, Author: v.Author, Note: v.Note, Time: v.Created.Time(), Text: v.Text}
}

type versionList struct {
	Versions []versionReply `json:"versions"`
}

func (a *api) policyHistory(c call, _ none) (versionList, error) {
	before, err := c.number("before", 0)
	if err != nil {
		return versionList{}, err
	}
	live, err := a.ops.Policies.Policy(c.ctx, c.actor, c.policyRef())
	if err != nil {
		return versionList{}, err
	}
	versions, err := a.ops.Policies.PolicyHistory(c.ctx, c.actor, live, before)
	return versionList{mapSlice(versions, versionOf)}, err
}

func (a *api) policyVersion(c call, _ none) (reply versionReply, err error) {
	number, err := c.pathNumber("version")
	if err != nil {
		return reply, err
	}
	against, err := c.number("against", number-1)
	if err != nil {
		return reply, err
	}
	live, err := a.ops.Policies.Policy(c.ctx, c.actor, c.policyRef())
	if err != nil {
		return reply, err
	}
	version, err := a.ops.Policies.PolicyVersion(c.ctx, c.actor, live.ID, number)
	if err != nil {
		return reply, err
	}
	before, err := a.ops.Policies.PolicyText(c.ctx, c.actor, live, against)
	reply = versionOf(version)
	reply.Diff = textdiff.Unified("version "+strconv.FormatInt(against, 10), "version "+strconv.FormatInt(number, 10), before, version.Text)
	return reply, err
}

func (a *api) rollBackPolicy(c call, _ none) (policies.Published, error) {
	number, err := c.pathNumber("version")
	if err != nil {
		return policies.Published{}, err
	}
	base, err := c.basedOn()
	if err != nil {
		return policies.Published{}, err
	}
	return a.ops.Policies.RollBackPolicy(c.ctx, c.actor, c.policyRef(), number, base)
}

func (a *api) recordAsTest(c call, _ none) (policies.Published, error) {
	seq, err := c.pathNumber("seq")
	if err != nil {
		return policies.Published{}, err
	}
	return a.ops.Policies.PublishRecordAsTest(c.ctx, c.actor, seq)
}

type recipeReply struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Text    string `json:"text"`
}

type recipeList struct {
	Recipes []recipeReply `json:"recipes"`
}

func recipes(call, none) (recipeList, error) {
	return recipeList{mapSlice(policy.Recipes(), func(recipe policy.Recipe) recipeReply { return recipeReply(recipe) })}, nil
}
