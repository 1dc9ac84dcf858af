package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	// toolsPatience is how long a tool list waits for servers to confirm their
	// tools. A slower one is listed from its pins, and announced if it differs.
	toolsPatience = 300 * time.Millisecond
	// listPatience is how long the lists that are not pinned wait for a server.
	listPatience = 3 * time.Second
)

func (v *visit) hubList(ctx context.Context) (wire.Object, error) {
	if v.request.Params.Text("cursor") != "" {
		return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "The hub's lists have one page, so there is no such cursor.")
	}
	if v.request.Method == wire.ListTools {
		tools, err := v.hubTools(ctx)
		return v.uncached(wire.Fields("tools", wire.Array(tools...))), err
	}
	key := "resources"
	offered := offersResources
	rename := func(slug string, item wire.Object) wire.Object { return withHubURI(slug, item, "uri") }
	switch v.request.Method {
	case wire.ListTemplates:
		key = "resourceTemplates"
		rename = func(slug string, item wire.Object) wire.Object { return withHubURI(slug, item, "uriTemplate") }
	case wire.ListPrompts:
		key = "prompts"
		offered = offersPrompts
		rename = func(slug string, item wire.Object) wire.Object {
			return item.With("name", wire.String(HubName(slug, item.Text("name"))))
		}
	}
	servers := v.serversWith(offered)
	lists := make([][]wire.Value, len(servers))
	var asking sync.WaitGroup
	for i, target := range servers {
		asking.Go(func() {
			for _, item := range v.gather(ctx, target, v.request.Method, key) {
				lists[i] = append(lists[i], rename(target.Slug, item).JSON())
			}
		})
	}
	asking.Wait()
	return v.uncached(wire.Fields(key, wire.Array(slices.Concat(lists...)...))), nil
}

func (v *visit) hubTools(ctx context.Context) (tools []wire.Value, err error) {
	everyServer := func(models.Profile) bool { return true }
	var refreshes []<-chan struct{}
	for _, target := range v.serversWith(everyServer) {
		if done := v.refreshSoon(target, false); done != nil && !v.team.ailing(v.wayTo(target)) {
			refreshes = append(refreshes, done)
		}
	}
	if len(refreshes) > 0 {
		for _, done := range refreshes {
			<-done
		}
		if err := v.reload(ctx); err != nil {
			return nil, err
		}
	}
	for _, target := range v.serversWith(everyServer) {
		declared := v.declaredTo(target)
		for _, listed := range v.snapshot.listed(v.agent, target) {
			definition := wire.AsObject(listed.definition)
			if target.byHubName[listed.hubName] != listed || NeedsTasks(definition) ||
				!upstream.Declares(declared, target.Profile.Needs[listed.Name]) {
				continue
			}
			if !v.modern && definition.Object("outputSchema").Text("type") != "object" {
				definition = definition.Without("outputSchema") // legacy clients refuse any other kind
			}
			tools = append(tools, definition.Without("execution").With("name", wire.String(listed.hubName)).JSON())
		}
	}
	return tools, nil
}

// NeedsTasks reports whether a tool runs only as a task, which the hub does not carry.
func NeedsTasks(definition wire.Object) bool {
	return definition.Object("execution").Text("taskSupport") == "required"
}

// gather returns all pages of one server's list, or nothing if it does not answer in time.
func (v *visit) gather(ctx context.Context, target *server, method, key string) (items []wire.Object) {
	if v.team.ailing(v.wayTo(target)) {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, listPatience)
	defer stop()
	var list upstream.Listing
	err := v.converse(ctx, target, func(reached *upstream.Target, _ *link, session upstream.Session) (err error) {
		list, err = v.proxy.Upstream.List(ctx, reached, session, upstream.Call{Method: method}, key, v.proxy.Limits.ToolsPerServer)
		return err
	})
	if v.blame(ctx, target, err) != nil {
		return nil
	}
	listed := map[string]bool{}
	for _, item := range list.Items {
		if object := wire.AsObject(item); object != nil && item.IsValid() && !listed[string(item)] {
			listed[string(item)] = true
			items = append(items, object)
		}
	}
	return items
}

// splitPromptName finds a prompt's server and own name. Only a shortened name
// needs the server's list.
func (v *visit) splitPromptName(ctx context.Context, hubName string) (slug, name string) {
	slug, name, _ = strings.Cut(hubName, nameSeparator)
	if target := v.usable(slug); target != nil && endsInADigest.MatchString(name) && v.verify(ctx) == nil {
		for _, prompt := range v.gather(ctx, target, wire.ListPrompts, "prompts") {
			if HubName(slug, prompt.Text("name")) == hubName {
				return slug, prompt.Text("name")
			}
		}
	}
	return slug, name
}

func (v *visit) hubComplete(ctx context.Context) (wire.Object, error) {
	ref := v.request.Params.Object("ref")
	var slug, own, key string
	if ref.Text("type") == "ref/prompt" {
		key = "name"
		slug, own = v.splitPromptName(ctx, ref.Text(key))
	} else {
		key = "uri"
		slug, own = v.splitURI(ref.Text(key))
	}
	target := v.usable(slug)
	if target == nil {
		return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "No server of this agent offers %.200q.", ref.Text(key))
	}
	if err := v.clearCompletion(ctx, target); err != nil {
		return nil, err
	}
	if !target.Profile.Completions {
		return wire.Fields("completion", wire.Value(`{"values":[]}`)), nil
	}
	reply, err := v.ask(ctx, target, v.request.Params.With("ref", ref.With(key, wire.String(own)).JSON()), nil)
	if err := v.blame(ctx, target, err); err != nil {
		return nil, err
	}
	return reply.Result, v.errorOf(target, reply)
}
