package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/hookevent"
	"toolgate/proxy/internal/builtin"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/internal/respond"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

const (
	// maxHookHold is below the shortest time-out that a client gives its hooks by default.
	maxHookHold  = 45 * time.Second
	maxHookFiles = 16
	maxHookID    = 200
)

// hook is a client's question about a call of one of its own tools. The client makes the call itself.
type hook struct {
	*request
	event hookevent.Event
}

// serveHook answers /hooks/{team}/{client}. Whatever goes wrong, the body is a denial in the client's own form.
func (p *Proxy) serveHook(w http.ResponseWriter, hr *http.Request) {
	ctx, cancel := context.WithCancelCause(hr.Context())
	defer cancel(nil)
	h := &hook{request: &request{
		proxy: p, out: respond.New(w, nil), cancel: cancel, message: new(wire.Request), header: hr.Header,
		address: p.Site.ClientAddress(hr), baseURL: p.Site.BaseURL(hr), started: p.Store.Now(),
	}}
	defer h.end()
	status, reason := h.explain(h.serve(ctx, hr))
	if h.agent != nil && status == http.StatusOK {
		h.out.SetHeader(hookevent.HeaderIfUnreachable, h.ifUnreachable().String())
	}
	// Denying a call that has run would hide its result from the model.
	if reason == "" || h.event.Stage != hookevent.Before {
		h.out.Answer(status, []byte(hookevent.NoDecision))
		return
	}
	h.out.Answer(status, h.event.Client.Denial(reason))
}

func (h *hook) serve(ctx context.Context, hr *http.Request) error {
	if err := h.accept(ctx, hr); err != nil {
		return err
	}
	body, refused := h.readBody(hr)
	if refused != nil {
		return h.refuseEvent(ctx, refused.rule(), refused.Error(), nil)
	}
	var err error
	h.inTurn(len(body), func() { h.event, err = hookevent.Parse(h.event.Client, body, h.proxy.Limits.JSONDepth) })
	if err != nil {
		return h.refuseEvent(ctx, RuleMalformed, "Toolgate cannot read the hook's event: "+err.Error()+".", body)
	}
	h.client = string(h.event.Client)
	h.clientTool = h.event.Tool
	h.session.ID = models.Storable(h.event.Session, maxHookID)
	h.message = &wire.Request{ID: h.callID(), Method: wire.CallTool, Known: true}
	h.message.Envelope = wire.Fields("method", wire.String(wire.CallTool))
	updateLastSeen(h.request, "")
	if err := countRequest(ctx, h.request, false); err != nil {
		return err
	}
	if h.isProxied() {
		// No ledger entry will show whether the snapshot is current.
		if err := h.verify(ctx); err != nil || h.isProxied() {
			return err
		}
	}
	if h.event.Stage != hookevent.Before {
		return h.recordOutcome(ctx)
	}
	return h.judge(ctx, body)
}

func (h *hook) accept(ctx context.Context, hr *http.Request) error {
	team, name, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(hr.URL.Path, hookevent.PathPrefix), "/"), "/")
	client, err := hookevent.ClientNamed(name)
	h.event.Client = client
	h.client = name
	h.identity.team = team
	h.identity.ownTeam = team == hookevent.OwnTeam
	switch {
	case h.proxy.Site.ForeignHost(hr) || h.proxy.Site.ForeignOrigin(hr):
		return refuse(http.StatusForbidden, wire.CodeInvalidRequest, "The request's Origin or Host is not this Toolgate's.")
	case err != nil:
		return refuse(http.StatusNotFound, wire.CodeInvalidRequest, "The path is /hooks/{team}/{client}, and %v.", err)
	case hr.Method != http.MethodPost:
		return refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "Send the hook's event with POST.")
	}
	return authenticate(ctx, h.request, hr)
}

// callID is the same before and after a call. Where the client has no ids, it stands for the tool and its input.
func (h *hook) callID() wire.Value {
	if h.event.CallID != "" {
		return wire.String(models.Storable(h.event.CallID, maxHookID))
	}
	return wire.String(models.Digest(h.session.ID, h.event.Tool, models.Fingerprint(h.event.Input.JSON()))[:32])
}

func (h *hook) judge(ctx context.Context, body []byte) error {
	var mapped builtin.Call
	var err error
	h.inTurn(len(body), func() { mapped, err = builtin.CallOf(h.event, h.machine()) })
	if err != nil {
		return h.refuseEvent(ctx, RuleMalformed, "Toolgate cannot read the hook's event: "+err.Error()+".", body)
	}
	h.message.Name = mapped.Tool
	h.message.Arguments = mapped.Arguments.JSON()
	h.maxHold = new(maxHookHold)
	if seconds, err := strconv.ParseUint(h.header.Get(hookevent.HeaderWait), 10, 16); err == nil {
		h.maxHold = new(time.Duration(seconds) * time.Second)
	}
	c := call{kind: policy.KindTool, name: mapped.Tool, local: &mapped}
	c.heldOn = models.Storable(h.header.Get(hookevent.HeaderApproval), maxHookID)
	_, err = h.authorize(ctx, c)
	return err
}

func (h *hook) machine() builtin.Machine {
	var machine builtin.Machine
	machine.Home, _ = url.PathUnescape(h.header.Get(hookevent.HeaderHome)) // it is optional
	for _, escaped := range h.header.Values(hookevent.HeaderHookFile) {
		if file, err := url.PathUnescape(escaped); err == nil && file != "" && len(machine.HookFiles) < maxHookFiles {
			machine.HookFiles = append(machine.HookFiles, file)
		}
	}
	return machine
}

// refuseEvent records an event that no policy gets to see. Its status is 200, since some clients run the tool after any other.
func (h *hook) refuseEvent(ctx context.Context, rule, reason string, body []byte) error {
	if h.event.Stage != hookevent.Before {
		return refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "%s", reason)
	}
	receipt, err := h.commit(ctx, func(in *decide.Input) *ledger.Entry {
		return in.Refuse(h.snapshot.BuiltinFor(h.agent), "", rule, reason, body)
	})
	if err != nil {
		return err
	}
	return &denial{receipt: receipt}
}

// recordOutcome fills in the record of the call that the event ends, if it has one.
func (h *hook) recordOutcome(ctx context.Context) error {
	if err := h.verify(ctx); err != nil {
		return err
	}
	server := h.snapshot.BuiltinFor(h.agent)
	if server == nil {
		return nil
	}
	record, err := h.store(ctx).UnansweredRecord(h.agent.ID, h.session.ID, wire.IDKey(h.message.ID))
	if errors.Is(err, models.ErrNotFound) || err == nil && record.ServerID != server.ID {
		return nil
	}
	if err != nil {
		return fmt.Errorf("finding the call's record: %w", err)
	}
	outcomes := map[hookevent.Stage]models.Outcome{
		hookevent.Succeeded: models.OK, hookevent.Failed: models.ToolError, hookevent.Interrupted: models.Cancelled,
	}
	result := ledger.Result{Outcome: outcomes[h.event.Stage], Latency: cmp.Or(h.event.Duration, max(0, h.started.Sub(record.Time.Time())))}
	h.proxy.Metrics.Finished(result.Outcome, result.Latency)
	h.proxy.Ledger.Finish(ledger.Receipt{Record: record}, result)
	return nil
}

func (h *hook) ifUnreachable() policy.Verdict {
	if server := h.snapshot.BuiltinFor(h.agent); server != nil && server.FailOpen {
		return policy.Allow
	}
	return policy.Deny
}

// explain returns the status of the answer, and what the model is told if the call must not run.
func (h *hook) explain(err error) (status int, reason string) {
	refused, isRefusal := errors.AsType[*refusal](err)
	denied, isDenial := errors.AsType[*denial](err)
	switch {
	case err == nil:
		return http.StatusOK, ""
	case isDenial:
		if denied.receipt.Verdict == policy.RequireApproval {
			h.out.SetHeader(hookevent.HeaderApproval, denied.receipt.Record.ApprovalID)
		}
		reason, _ = denied.describe(h.request)
		return http.StatusOK, reason
	case isRefusal:
		if refused.status == http.StatusUnauthorized {
			h.proxy.Metrics.Unauthenticated()
			h.out.SetHeader("WWW-Authenticate", "Bearer")
		}
		return refused.status, "Toolgate's hook stopped this call. " + refused.Error()
	case !errors.Is(err, ledger.ErrClientGone) && !errors.Is(err, context.Canceled):
		h.log().Error("a hook's request failed", "error", err)
	}
	return http.StatusOK, errStoreDown.Error() + " The call was not made."
}

// decideLocal judges a call of a client's own tool. Of several files or addresses, the one that the policy likes least leads.
func decideLocal(in *decide.Input, c decide.Call, local *builtin.Call, now time.Time) *ledger.Entry {
	if c.Server == nil {
		return withoutBuiltin(in)
	}
	if len(local.Parts) > 0 {
		in.Message.Arguments = local.LedBy(in.Strictest(c, local.Parts, now)).JSON()
	}
	return in.Decide(c, now)
}

// withoutBuiltin returns the denial of a client's own tool for an agent that has no server to judge it.
func withoutBuiltin(in *decide.Input) *ledger.Entry {
	reason := "This team has no server for the clients' own tools, so Toolgate cannot judge this call. " +
		"An admin can add it in the dashboard, under Servers, Add a server, Built-in tools."
	if in.Snapshot.Builtin != nil {
		reason = "This agent may not use the server builtin, which stands for the client's own tools. " +
			"Add it to the agent's servers in the dashboard, or ask an admin to open it to the member's groups."
	}
	return in.Refuse(nil, in.Message.Name, decide.RuleUnknown, reason, in.Arguments())
}

// tryBuiltin ends a trial of a tool that only a client can run.
func tryBuiltin(ctx context.Context, r *request, tool string) error {
	local := builtin.Tried(tool, wire.AsObject(r.message.Arguments))
	r.message.Arguments = local.Arguments.JSON()
	authorized, err := r.authorize(ctx, call{kind: policy.KindTool, name: tool, local: &local})
	if err != nil {
		return err
	}
	const text = "The policy allows this call. Nothing was run, since only a client runs its own tools."
	authorized.finish(ctx, models.NotSent, text)
	content := wire.Fields("type", wire.String("text")).With("text", wire.String(text))
	r.out.Answer(http.StatusOK, r.result(wire.Fields("content", wire.Array(content.JSON())))...)
	return nil
}
