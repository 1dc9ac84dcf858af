package proxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

// hub is a request to a team's own URL. Here Toolgate speaks the protocol itself, to the
// client and to each server in whichever revision that one knows.
type hub struct{ *request }

func (h hub) serve(ctx context.Context, httpMethod string) error {
	if err := h.checkRevision(); err != nil {
		return err
	}
	if isSearchMode(h.message) {
		return h.serveSearchMode(ctx)
	}
	switch h.message.Method {
	case wire.CallTool, wire.GetPrompt, wire.ReadResource:
		return h.serveCall(ctx)
	}
	if err := h.verify(ctx); err != nil {
		return err
	}
	switch {
	case httpMethod == http.MethodGet && !h.modern && h.out.CanStream():
		h.out.Send(wire.Event{})
		return h.keepOpen(ctx, true)
	case httpMethod == http.MethodDelete && h.session.ID != "":
		return h.endSession(ctx)
	case httpMethod != http.MethodPost:
		return methodNotAllowed()
	case !h.message.WantsReply():
		return h.acceptNotification(ctx)
	case h.message.Method == wire.Listen && h.modern:
		return h.listen(ctx)
	case h.message.Method == wire.ListTools:
		return h.listTools(ctx)
	}
	result, err := h.answerItself(ctx)
	if err != nil {
		return err
	}
	h.answer(result)
	return nil
}

func (h hub) answerItself(ctx context.Context) (wire.Object, error) {
	if h.isHandshake() {
		h.team.hubUse.noteHandshake(h.agent.ID, h.started)
	}
	switch method := h.message.Method; {
	case method == wire.Initialize && !h.modern:
		return h.initialize()
	case method == wire.Discover && h.modern:
		return h.uncached(h.capabilitiesAndInstructions().With("supportedVersions", revisionList())), nil
	case method == wire.Ping && !h.modern:
		return wire.Object{}, nil
	case method == wire.ListPrompts, method == wire.ListResources, method == wire.ListTemplates:
		return h.list(ctx)
	case method == wire.Complete:
		return h.complete(ctx)
	}
	status := http.StatusOK
	if h.modern {
		status = http.StatusNotFound
	}
	return nil, refuse(
		status,
		wire.CodeMethodNotFound,
		"The hub does not support %.80q. A server's own Toolgate URL does, if the server has it.",
		h.message.Method,
	)
}

func offersPrompts(profile models.Profile) bool     { return profile.Prompts }
func offersResources(profile models.Profile) bool   { return profile.Resources }
func offersCompletions(profile models.Profile) bool { return profile.Completions }

// serversWith lists the agent's servers whose profile passes the test.
func (h hub) serversWith(test func(models.Profile) bool) []*snapshot.Server {
	return slices.DeleteFunc(h.snapshot.ServersFor(h.agent), func(server *snapshot.Server) bool { return !test(server.Profile) })
}

// uncached adds the cache fields that modern revisions require. A policy can
// change at any time, so nothing of the hub's stays fresh.
func (h hub) uncached(result wire.Object) wire.Object {
	if !h.modern {
		return result.Without("ttlMs", "cacheScope")
	}
	return result.With("ttlMs", wire.Int(0)).With("cacheScope", wire.String("private"))
}

// answer sends a result in the client's revision.
func (h hub) answer(result wire.Object) {
	h.out.Answer(http.StatusOK, h.result(h.inRevision(result))...)
}

func (h hub) inRevision(result wire.Object) wire.Object {
	meta := result.Object("_meta").Without(wire.MetaServer)
	if h.modern {
		meta = meta.With(wire.MetaServer, h.serverInfo())
	} else {
		result = result.Without("resultType")
		if result.Get("structuredContent").Kind() != '{' {
			result = result.Without("structuredContent") // legacy clients refuse any other kind
		}
	}
	if len(meta) == 0 {
		return result.Without("_meta")
	}
	return result.With("_meta", meta.JSON())
}

// acceptNotification also takes a client's response to a server's request.
func (h hub) acceptNotification(ctx context.Context) (err error) {
	if h.message.Method == wire.Cancelled {
		err = cancelNamed(ctx, h.request)
	} else if h.message.IsResponse() {
		err = passResponseToServer(ctx, h.request)
	}
	if err != nil {
		return err
	}
	h.out.Answer(http.StatusAccepted, nil)
	return nil
}

// endSession ends a client's session, and the hub's sessions with servers on its behalf.
func (h hub) endSession(ctx context.Context) error {
	err := h.write(ctx, func(tx *models.TeamTx) error {
		return tx.PutMark(models.Mark{Kind: models.EndedMark, Name: h.session.ID}, time.Unix(h.session.Expires, 0).Sub(tx.Now))
	})
	if err != nil {
		return fmt.Errorf("ending the session: %w", err)
	}
	for _, server := range h.snapshot.Servers {
		if target, err := h.targetOf(server); err == nil {
			h.proxy.sessions.End(ctx, hubClient{h.request, server}.sessionOwner(target))
		}
	}
	h.out.Answer(http.StatusNoContent, nil)
	return nil
}

func (h hub) listen(ctx context.Context) error {
	accepted := wire.Object{}
	if h.message.WantsToolChanges() {
		accepted = wire.Fields("toolsListChanged", wire.Bool(true))
	}
	tag := wire.Fields("_meta", wire.Fields(wire.MetaSubscription, h.message.ID).JSON())
	h.out.Send(wire.Event{Type: "message", Data: wire.NewRequest(nil, wire.ListenStarted, tag.With("notifications", accepted.JSON()))})
	err := h.keepOpen(ctx, h.message.WantsToolChanges())
	if h.proxy.Draining() {
		h.out.Answer(http.StatusOK, h.result(tag)...)
	}
	return err
}

// keepOpen keeps a stream open for news of the agent's tools until something ends it.
func (h hub) keepOpen(ctx context.Context, toolChanges bool) error {
	w := watch(ctx, h.request)
	w.noteVisibleTools()
	w.makeLongLived(toolChanges)
	h.snapshot = h.snapshot.Outline() // for the reason that releaseSnapshot gives
	<-ctx.Done()
	return ctx.Err()
}
