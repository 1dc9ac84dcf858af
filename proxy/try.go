package proxy

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// Trial is a tool call that a member makes from the dashboard.
type Trial struct {
	TeamID, TeamSlug string
	AgentID          string
	Server, Tool     string
	Arguments        []byte
	Address, BaseURL string
}

// TrialResult is what a client would have received, with the call's record.
type TrialResult struct {
	Reply *wire.Reply
	// Record is the zero value if the call could not be recorded.
	Record models.Record
}

// Try makes a call by the same path as the hub, except that it is not held: one
// that needs approval comes back at once as pending.
func (p *Proxy) Try(ctx context.Context, trial Trial) (TrialResult, error) {
	params := wire.Fields("name", wire.String(trial.Tool)).With("arguments", trial.Arguments)
	request, refused := wire.ParseRequest(wire.NewRequest(wire.Int(1), wire.CallTool, params), p.Limits.JSONDepth)
	if refused != nil {
		return TrialResult{}, refused
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	captured := &capture{header: http.Header{}}
	v := &visit{proxy: p, out: newResponder(captured, nil), cancel: cancel, request: request, team: p.team(trial.TeamID),
		identity: identity{dashboardAgent: trial.AgentID, team: trial.TeamSlug},
		address:  trial.Address, baseURL: trial.BaseURL, client: "Toolgate dashboard", started: p.Store.Now()}
	defer v.end()
	var result TrialResult
	err := v.reload(ctx)
	if err == nil {
		err = v.occupy(ctx, false)
	}
	if err == nil {
		var reply *wire.Reply
		var granted *pass
		if reply, granted, err = v.clearAndAsk(ctx, ctx, call{server: trial.Server, kind: policy.KindTool, name: trial.Tool}); granted != nil {
			result.Record = granted.receipt.Record
		}
		if err == nil {
			v.out.answer(http.StatusOK, v.hubResult(reply.Result))
		}
	}
	if denied, ok := errors.AsType[*denial](err); ok {
		result.Record = denied.receipt.Record
	}
	if err != nil {
		v.fail(ctx, err)
	}
	result.Reply, err = wire.ParseReply(captured.body.Bytes())
	return result, err
}

type capture struct {
	header http.Header
	body   bytes.Buffer
}

func (c *capture) Header() http.Header            { return c.header }
func (c *capture) WriteHeader(int)                {}
func (c *capture) Write(data []byte) (int, error) { return c.body.Write(data) }
