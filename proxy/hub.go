package proxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const (
	maxCapabilityBytes  = 512
	maxInstructionBytes = 2048
)

// hub serves a team's own URL. Here Toolgate speaks the protocol itself, to the
// client and to each server in whichever revision that one knows.
func (v *visit) hub(ctx context.Context, httpMethod string) error {
	if err := v.checkRevision(); err != nil {
		return err
	}
	switch v.request.Method {
	case wire.CallTool, wire.GetPrompt, wire.ReadResource:
		return v.hubCall(ctx)
	}
	if err := v.verify(ctx); err != nil {
		return err
	}
	switch {
	case httpMethod == http.MethodGet && !v.modern && v.out.canStream:
		v.out.send(wire.Event{})
		return v.standBy(ctx, true)
	case httpMethod == http.MethodDelete && v.session.ID != "":
		return v.endHubSession(ctx)
	case httpMethod != http.MethodPost:
		return methodNotAllowed()
	case !v.request.WantsReply():
		return v.hubNotice(ctx)
	case v.request.Method == wire.Listen && v.modern:
		return v.hubListen(ctx)
	}
	result, err := v.hubPlumbing(ctx)
	if err == nil {
		v.out.answer(http.StatusOK, v.hubResult(result)...)
	}
	return err
}

func hubRevisions() []string { return append([]string{wire.RevisionModern}, wire.LegacyRevisions()...) }

func revisionList() wire.Value {
	var revisions []wire.Value
	for _, revision := range hubRevisions() {
		revisions = append(revisions, wire.String(revision))
	}
	return wire.Array(revisions...)
}

func (v *visit) checkRevision() error {
	asked := v.header.Get(wire.HeaderRevision)
	if v.request.Meta.Has(wire.MetaRevision) {
		asked = v.request.Meta.Text(wire.MetaRevision)
	}
	if asked == "" || slices.Contains(hubRevisions(), asked) || (v.request.Method == wire.Initialize && !v.modern) {
		return nil
	}
	return &refusal{http.StatusBadRequest, &wire.Error{Code: wire.CodeUnsupportedRevision, Message: "Unsupported protocol version.",
		Data: wire.Fields("supported", revisionList()).With("requested", wire.String(asked)).JSON()}}
}

func (v *visit) hubPlumbing(ctx context.Context) (wire.Object, error) {
	switch method := v.request.Method; {
	case method == wire.Initialize && !v.modern:
		return v.hubInitialize()
	case method == wire.Discover && v.modern:
		return v.uncached(v.greeting().With("supportedVersions", revisionList())), nil
	case method == wire.Ping && !v.modern:
		return wire.Object{}, nil
	case method == wire.ListTools, method == wire.ListPrompts, method == wire.ListResources, method == wire.ListTemplates:
		return v.hubList(ctx)
	case method == wire.Complete:
		return v.hubComplete(ctx)
	}
	status := http.StatusOK
	if v.modern {
		status = http.StatusNotFound
	}
	return nil, refuse(
		status,
		wire.CodeMethodNotFound,
		"The hub does not carry %.80q. A server's own Toolgate URL does, if the server has it.",
		v.request.Method,
	)
}

func (v *visit) hubInitialize() (wire.Object, error) {
	revision := v.request.Params.Text("protocolVersion")
	if !slices.Contains(wire.LegacyRevisions(), revision) {
		revision = wire.RevisionLegacy
	}
	started := session{Revision: revision}
	if carried := only(v.request.Params.Object("capabilities"), "sampling", "elicitation").JSON(); len(carried) <= maxCapabilityBytes {
		started.Capabilities = carried
	}
	return v.greeting().With("protocolVersion", wire.String(revision)).With("serverInfo", v.hubInfo()), v.startSession(started)
}

func only(object wire.Object, names ...string) wire.Object {
	return slices.DeleteFunc(slices.Clone(object), func(member wire.Member) bool { return !slices.Contains(names, member.Name) })
}

func (v *visit) hubInfo() wire.Value {
	return wire.Fields("name", wire.String("toolgate")).
		With("title", wire.String("Toolgate")).
		With("version", wire.String(v.proxy.Version)).
		JSON()
}

// greeting advertises only what the hub carries, and only if some server has it.
func (v *visit) greeting() wire.Object {
	capabilities := wire.Fields("tools", wire.Value(`{"listChanged":true}`))
	for _, offer := range []struct {
		name    string
		offered func(models.Profile) bool
	}{{"prompts", offersPrompts}, {"resources", offersResources}, {"completions", offersCompletions}} {
		if len(v.serversWith(offer.offered)) > 0 {
			capabilities = capabilities.With(offer.name, wire.Value(`{}`))
		}
	}
	var instructions strings.Builder
	instructions.WriteString(
		"Toolgate offers several MCP servers here. Tools and prompts are named server__name, and resources server+uri.",
	)
	for _, target := range v.serversWith(func(profile models.Profile) bool { return profile.Instructions != "" }) {
		fmt.Fprintf(
			&instructions,
			"\n\nFrom the server %q:\n%s",
			target.Slug,
			models.Storable(target.Profile.Instructions, maxInstructionBytes),
		)
	}
	return wire.Fields("capabilities", capabilities.JSON()).With("instructions", wire.String(instructions.String()))
}

func offersPrompts(profile models.Profile) bool     { return profile.Prompts }
func offersResources(profile models.Profile) bool   { return profile.Resources }
func offersCompletions(profile models.Profile) bool { return profile.Completions }

// serversWith lists the agent's servers whose profile passes the test.
func (v *visit) serversWith(test func(models.Profile) bool) []*server {
	return slices.DeleteFunc(slices.Clone(v.snapshot.servers), func(target *server) bool {
		return !v.agent.MayUse(target.ID) || !test(target.Profile)
	})
}

// uncached adds the cache fields that modern revisions require. A policy can
// change at any time, so nothing of the hub's stays fresh.
func (v *visit) uncached(result wire.Object) wire.Object {
	if !v.modern {
		return result.Without("ttlMs", "cacheScope")
	}
	return result.With("ttlMs", wire.Int(0)).With("cacheScope", wire.String("private"))
}

// hubResult puts a result into the client's revision.
func (v *visit) hubResult(result wire.Object) wire.Pieces {
	meta := result.Object("_meta").Without(wire.MetaServer)
	if v.modern {
		meta = meta.With(wire.MetaServer, v.hubInfo())
	} else {
		result = result.Without("resultType")
		if result.Get("structuredContent").Kind() != '{' {
			result = result.Without("structuredContent") // legacy clients refuse any other kind
		}
	}
	if len(meta) == 0 {
		return v.result(result.Without("_meta"))
	}
	return v.result(result.With("_meta", meta.JSON()))
}

func (v *visit) hubNotice(ctx context.Context) (err error) {
	if v.request.Method == wire.Cancelled {
		err = v.passCancel(ctx)
	} else if v.request.IsResponse() {
		err = v.passResponse(ctx)
	}
	if err == nil {
		v.out.answer(http.StatusAccepted, nil)
	}
	return err
}

func (v *visit) hubListen(ctx context.Context) error {
	honoured := wire.Object{}
	if v.request.WantsToolChanges() {
		honoured = wire.Fields("toolsListChanged", wire.Bool(true))
	}
	tag := wire.Fields("_meta", wire.Fields(wire.MetaSubscription, v.request.ID).JSON())
	v.out.send(wire.Event{Type: "message", Data: wire.NewRequest(nil, wire.ListenStarted, tag.With("notifications", honoured.JSON()))})
	err := v.standBy(ctx, v.request.WantsToolChanges())
	if v.proxy.Draining() {
		v.out.answer(http.StatusOK, v.result(tag)...)
	}
	return err
}

// standBy keeps a stream open for news of the agent's tools until something ends it.
func (v *visit) standBy(ctx context.Context, toolChanges bool) error {
	v.watch(ctx).announceChanges(toolChanges)
	<-ctx.Done()
	return ctx.Err()
}
