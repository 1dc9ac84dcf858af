package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/internal/builtin"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// RuleMalformed is the rule of a message that was refused unread. Its record holds the message in place of arguments.
const RuleMalformed = decide.RuleMalformed

const (
	// strictDecisions is how often a call is decided before changes that keep coming no longer hold it up.
	strictDecisions = 3
	maxDecisions    = 20
)

// call is something that needs a verdict, before its server has been looked up.
type call struct {
	server string // the slug
	kind   policy.Kind
	name   string
	// hubName is what the client asked the hub for, when it asked for a tool.
	hubName string
	// local is set for a call of a client's own tool, whose server is the team's builtin.
	local *builtin.Call
	// heldOn is the approval that an earlier request for this call has raised.
	heldOn string
}

// authorize decides a call, commits the decision, and waits for a person if need be. It is
// the only source of an authorizedCall. Its error is a *denial, or whatever else ended it.
func (r *request) authorize(ctx context.Context, c call) (*authorizedCall, error) {
	held := hold{approvalID: c.heldOn}
	for {
		var server *snapshot.Server
		var mismatch *wire.Error
		receipt, err := r.commit(ctx, func(in *decide.Input) *ledger.Entry {
			if c.local != nil {
				server = r.snapshot.BuiltinFor(r.agent)
				asked := decide.Call{Server: server, Kind: c.kind, Name: c.name, HeldOn: held.approvalID}
				return decideLocal(in, asked, c.local, r.proxy.Store.Now())
			}
			server = r.serverBySlug(c.server)
			if server == nil {
				return unknownName(in, c.kind)
			}
			if known := server.ByHubName[c.hubName]; known != nil {
				c.name = known.Name
			}
			mismatch = headerMismatch(r, server, c)
			if mismatch != nil {
				return in.Refuse(server, c.name, RuleMalformed, mismatch.Message, r.message.Raw)
			}
			return in.Decide(decide.Call{Server: server, Kind: c.kind, Name: c.name, HeldOn: held.approvalID}, r.proxy.Store.Now())
		})
		switch {
		case err != nil:
			return nil, err
		case server == nil:
			return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "%s", receipt.Record.Reason)
		case mismatch != nil:
			return nil, &refusal{http.StatusBadRequest, mismatch}
		case receipt.Verdict == policy.Allow:
			return &authorizedCall{request: r, server: server, name: c.name, receipt: receipt, authorized: time.Now()}, nil
		case c.kind == policy.KindTool && c.local == nil && server.ByName[c.name] == nil:
			r.refreshSoon(server) // it may be a tool that the server has gained
		}
		if err := held.await(ctx, r, receipt); err != nil {
			return nil, err
		}
	}
}

// authorizeCompletion stops a completion during a pause. It needs no verdict
// otherwise, but it does take the agent's text to the server and bring data back.
func (r *request) authorizeCompletion(ctx context.Context, server *snapshot.Server) error {
	reason := decide.PauseReason(r.snapshot, r.agent, server)
	if reason == "" {
		return nil
	}
	receipt, err := r.commit(ctx, func(in *decide.Input) *ledger.Entry { return in.Refuse(server, "", decide.RulePaused, reason, nil) })
	if err != nil {
		return err
	}
	return &denial{receipt: receipt}
}

// recordRefusal records a request that is turned away before any policy sees it.
// It fails only if the agent turns out to have no access at all.
func (r *request) recordRefusal(ctx context.Context, rule, reason string, arguments []byte) error {
	_, err := r.commit(ctx, func(in *decide.Input) *ledger.Entry {
		return in.Refuse(r.serverBySlug(r.identity.server), r.message.Name, rule, reason, arguments)
	})
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	return nil
}

// commit makes a decision final, deciding again whenever it proves stale.
func (r *request) commit(ctx context.Context, decideOn func(*decide.Input) *ledger.Entry) (ledger.Receipt, error) {
	began := time.Now()
	for attempt := range maxDecisions {
		entry, err := r.decideInTurn(ctx, decideOn)
		if err != nil {
			return ledger.Receipt{}, err
		}
		entry.Reloaded = attempt >= strictDecisions
		r.stampTrace(&entry.Record)
		entry.HubSession = r.uncheckedSession
		// The ledger keeps the entry, and may go on with it after this call has given up.
		grounds := groundsOf(entry)
		receipt, err := r.commitInTurn(ctx, entry)
		if err == nil {
			r.grounds = grounds
			r.verified = true
			r.uncheckedSession = ""
			r.record = receipt.Record
			r.proxy.Metrics.Committed(&receipt, began)
			r.reportDecision(ctx, &receipt)
			return receipt, nil
		}
		if errors.Is(err, ledger.ErrSessionEnded) {
			return ledger.Receipt{}, sessionEnded()
		}
		if !errors.Is(err, ledger.ErrStale) {
			return ledger.Receipt{}, storeDenial(r, err)
		}
		if err := r.reload(ctx); err != nil {
			return ledger.Receipt{}, storeDenial(r, err)
		}
	}
	return ledger.Receipt{}, storeDenial(r, ledger.ErrStale)
}

// decideInTurn keeps a team's large calls from taking every processor, and drops one whose client has left.
func (r *request) decideInTurn(ctx context.Context, decideOn func(*decide.Input) *ledger.Entry) (*ledger.Entry, error) {
	in := r.input()
	if len(r.message.Raw) <= smallMessage && len(r.message.Arguments) <= smallMessage {
		return r.decideSmallCall(in, decideOn), nil
	}
	work := turn{request: r}
	defer work.end()
	var stopped error
	in.Pace = func() error {
		stopped = work.pace(ctx)
		return stopped
	}
	if in.Pace() != nil {
		return nil, ledger.ErrClientGone
	}
	entry := decideOn(in)
	if stopped != nil {
		return nil, ledger.ErrClientGone
	}
	return entry, nil
}

func (r *request) decideSmallCall(in *decide.Input, decideOn func(*decide.Input) *ledger.Entry) *ledger.Entry {
	if r.team.slowUntil.isAfter(time.Now()) {
		defer r.takeTurn()()
	}
	defer r.team.noteDecision(time.Now())
	return decideOn(in)
}

// storeDenial turns a failure of the database into the denial that the agent is told of.
func storeDenial(r *request, err error) error {
	if _, isRefusal := errors.AsType[*refusal](err); isRefusal || errors.Is(err, ledger.ErrClientGone) {
		return err
	}
	r.log().Error("a call was denied because it could not be recorded", "error", err)
	r.proxy.Metrics.CommitFailed()
	const reason = "Toolgate could not record this call in its database, and it forwards nothing without a record."
	return &denial{receipt: ledger.Receipt{RetryAfter: 5 * time.Second, Record: models.Record{Rule: decide.RuleStore, Reason: reason}}}
}

func unknownName(in *decide.Input, kind policy.Kind) *ledger.Entry {
	form := "Names on this URL have the form server__name"
	if kind == policy.KindResource {
		form = "Resources on this URL have the form server+uri"
	}
	reason := fmt.Sprintf("None of this agent's servers offers %.200q. %s, as they are listed.", in.Message.Name, form)
	return in.Refuse(nil, in.Message.Name, decide.RuleUnknown, reason, in.Arguments())
}

// headerMismatch leaves a hidden tool to the policy, since a complaint about its
// headers would show that it exists.
func headerMismatch(r *request, server *snapshot.Server, c call) *wire.Error {
	known := server.ByName[c.name]
	if c.kind != policy.KindTool || known == nil || len(known.Mirrored) == 0 || r.unwrapped {
		return nil
	}
	if rules, _ := r.snapshot.RulesFor(r.agent, server); rules.Hides(known.Tool) {
		return nil
	}
	return r.message.CheckParamHeaders(r.header, known.Mirrored)
}
