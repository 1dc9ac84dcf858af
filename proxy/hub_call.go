package proxy

import (
	"context"
	"fmt"
	"net/http"

	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxRounds bounds how often the hub continues a call for a legacy client.
const maxRounds = 16

func (h hub) serveCall(ctx context.Context) error {
	c, err := h.resolveCall(ctx)
	if err != nil {
		return err
	}
	if h.modern {
		return h.runCall(ctx, ctx, c)
	}
	// To a legacy client a dropped connection is no cancellation, so the call
	// runs on for a while and its outcome is recorded.
	callCtx, cancelCall := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancelCall(nil)
	cancelRequest := h.cancel
	h.cancel = func(cause error) {
		cancelRequest(cause)
		cancelCall(cause)
	}
	return h.runCall(ctx, callCtx, c)
}

// resolveCall finds the server and its own name for what the client asked for.
func (h hub) resolveCall(ctx context.Context) (c call, err error) {
	switch h.message.Method {
	case wire.GetPrompt:
		c.kind = policy.KindPrompt
		c.server, c.name = h.splitPromptName(ctx, h.message.Name)
	case wire.ReadResource:
		// Which server a URI belongs to depends on the current list of servers.
		if err := h.verify(ctx); err != nil {
			return c, storeDenial(h.request, err)
		}
		c.kind = policy.KindResource
		c.server, c.name = h.splitURI(ctx, h.message.Name)
	default:
		c.kind = policy.KindTool
		c.hubName = h.message.Name
		c.server, c.name = h.splitToolName(h.message.Name)
		h.awaitCheck(c.server)
	}
	if c.name == "" {
		c.server = ""
	}
	return c, nil
}

// runCall authorizes a call while its client is connected, and runs it for as long as callCtx lasts.
func (h hub) runCall(clientCtx, callCtx context.Context, c call) error {
	watch(callCtx, h.request).outliveClient(clientCtx, c.server)
	allowCancel(h.request)
	for range maxRounds {
		authorized, err := h.authorize(clientCtx, c)
		if err != nil {
			return err
		}
		reply, err := h.forward(callCtx, authorized, c.kind)
		if err != nil {
			return err
		}
		if !reply.NeedsInput() || h.modern {
			result := h.rewriteResult(callCtx, authorized, reply.Result)
			if h.message.Method == wire.ReadResource && !reply.NeedsInput() {
				result = h.uncached(result)
			}
			h.answer(result)
			return nil
		}
		if len(reply.Result.Object("inputRequests")) > 0 || !reply.Result.Has("requestState") {
			what := "asks for input in a way that only clients of MCP " + wire.RevisionModern + " can answer"
			return &serverError{c.server, &upstream.Failure{Cause: upstream.NotMCP, What: what}}
		}
		// The server only wants to be asked again, which the hub can do for the client.
		h.message.Params = h.message.Params.With("requestState", reply.Result.Get("requestState"))
		if err := h.reload(clientCtx); err != nil {
			return storeDenial(h.request, err)
		}
	}
	return &serverError{
		c.server,
		&upstream.Failure{Cause: upstream.CutOff, What: fmt.Sprintf("had not finished after %d rounds", maxRounds)},
	}
}

// forward sends an authorized call to its server, and records the outcome.
func (h hub) forward(ctx context.Context, authorized *authorizedCall, kind policy.Kind) (*wire.Reply, error) {
	server := authorized.server
	h.team.hubUse.noteCall(h.useKey(server))
	key := "name"
	if kind == policy.KindResource {
		key = "uri"
	}
	var mirrored []wire.MirroredParam
	if known := server.ByName[authorized.name]; kind == policy.KindTool && known != nil {
		mirrored = known.Mirrored
	}
	server = h.releaseSnapshot(server)
	authorized.server = server
	reply, err := hubClient{h.request, server}.send(ctx, h.message.Params.With(key, wire.String(authorized.name)), mirrored)
	if err != nil {
		authorized.failed(ctx, err)
		return nil, h.reportExchange(ctx, server, err)
	}
	reply = maskSecrets(ctx, h.request, server, reply)
	authorized.answered(ctx, reply)
	h.proxy.discovery.ReportExchange(ctx, h.routeTo(server), nil)
	return reply, h.translateError(server, reply)
}

// translateError puts a server's JSON-RPC error into the client's revision.
func (h hub) translateError(server *snapshot.Server, reply *wire.Reply) error {
	if reply.Error == nil {
		return nil
	}
	failure := *reply.Error
	status := http.StatusOK
	switch {
	case failure.Code == wire.CodeHeaderMismatch, failure.Code == wire.CodeUnsupportedRevision:
		// These are about the hub's own request, and would mislead the client about its own.
		h.refreshSoon(server)
		what := fmt.Sprintf("refused the hub's request: %.200q", failure.Message)
		return &serverError{server.Slug, &upstream.Failure{Cause: upstream.NotMCP, What: what}}
	case failure.Code == wire.CodeMissingCapability && h.modern:
		status = http.StatusBadRequest
	case failure.Code == wire.CodeLegacyNotFound && h.modern:
		failure.Code = wire.CodeInvalidParams
	}
	return &refusal{status, &failure}
}

func (h hub) complete(ctx context.Context) (wire.Object, error) {
	ref := h.message.Params.Object("ref")
	var slug, own, key string
	if ref.Text("type") == "ref/prompt" {
		key = "name"
		slug, own = h.splitPromptName(ctx, ref.Text(key))
	} else {
		key = "uri"
		slug, own = h.splitURI(ctx, ref.Text(key))
	}
	server := h.serverBySlug(slug)
	if server == nil {
		return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "None of this agent's servers offers %.200q.", ref.Text(key))
	}
	if err := h.authorizeCompletion(ctx, server); err != nil {
		return nil, err
	}
	if !server.Profile.Completions {
		return wire.Fields("completion", wire.Value(`{"values":[]}`)), nil
	}
	server = h.releaseSnapshot(server)
	reply, err := hubClient{h.request, server}.send(ctx, h.message.Params.With("ref", ref.With(key, wire.String(own)).JSON()), nil)
	if err := h.reportExchange(ctx, server, err); err != nil {
		return nil, err
	}
	return reply.Result, h.translateError(server, reply)
}
