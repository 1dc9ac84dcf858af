package proxy

import (
	"context"
	"errors"
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/proxy/budget"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/internal/respond"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/site"
	"toolgate/proxy/telemetry"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// request is one HTTP request from an agent, from its token to its last byte.
// It holds what relay and hub share; each of those is a type of its own.
type request struct {
	proxy   *Proxy
	out     *respond.Writer
	cancel  context.CancelCauseFunc
	header  http.Header
	address string
	baseURL string
	started time.Time

	team     *team
	identity identity
	snapshot *snapshot.Snapshot
	agent    *snapshot.Agent
	// verified says that the snapshot has been checked against the store during this request.
	verified bool
	// masksResults is what the policy said when releaseSnapshot was called.
	masksResults bool

	message *wire.Request // empty for GET and DELETE
	modern  bool
	session session
	client  string
	// uncheckedSession is the session's id until a commit has found that its client has not ended it.
	uncheckedSession string
	// unwrapped is set if the message came inside call_tool, so that its headers describe that.
	unwrapped bool
	// clientTool is the client's name for a tool of its own, and maxHold how long its hook can wait for approval.
	clientTool string
	maxHold    *time.Duration
	// heldProgress is the last progress that was reported while the call was held.
	heldProgress float64
	// local is set if the client's window runs the server itself.
	local *localProcess
	// record is the last one committed for this request, with its outcome so far.
	record  models.Record
	grounds grounds

	span         telemetry.Span
	traceStarted bool

	// memory is what the request's body holds of the team's budget.
	memory budget.Lease

	cleanups []func()
}

func (r *request) onEnd(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *request) end() {
	r.out.Close()
	r.memory.Release()
	r.endTrace()
	for _, cleanup := range r.cleanups {
		cleanup()
	}
}

func (r *request) store(ctx context.Context) *models.TeamStore {
	return r.proxy.Store.Team(ctx, r.team.id)
}

// write changes the team's data even if the client has left meanwhile.
func (r *request) write(ctx context.Context, change func(*models.TeamTx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return r.proxy.Store.Write(ctx, r.team.id, change)
}

// putMark stores a right that a server's answer gives the agent. If that fails
// the answer still passes: the call has run, and a lost mark only allows less.
func (r *request) putMark(ctx context.Context, life time.Duration, mark models.Mark) {
	if err := r.write(ctx, func(tx *models.TeamTx) error { return tx.PutMark(mark, life) }); err != nil {
		r.log().Error("a mark could not be stored", "kind", mark.Kind, "error", err)
	}
}

// useSnapshot moves the request to a snapshot, if its identity is valid there.
func (r *request) useSnapshot(s *snapshot.Snapshot) error {
	agent, err := r.identity.agentIn(s, r.proxy.Store.Now())
	if err != nil {
		return err
	}
	r.snapshot = s
	r.agent = agent
	return nil
}

// isLongLived reports whether the request opens a stream that has no end of its own.
func (r *request) isLongLived(httpMethod string) bool {
	return httpMethod == http.MethodGet || r.message.Method == wire.Listen
}

// releaseSnapshot is for a request that is about to wait for a server, and returns as much of the server as that needs.
// Requests that began at different times would otherwise each keep another version of the team's configuration in memory.
func (r *request) releaseSnapshot(server *snapshot.Server) *snapshot.Server {
	rules, _ := r.snapshot.RulesFor(r.agent, server)
	r.masksResults = rules.MasksResults()
	r.snapshot, server = r.snapshot.OutlineWith(server)
	return server
}

// reload moves the request to the team's current configuration.
func (r *request) reload(ctx context.Context) error {
	s, err := r.team.current(ctx)
	if errors.Is(err, models.ErrNotFound) {
		return badToken()
	}
	if err != nil {
		return err
	}
	r.verified = true
	return r.useSnapshot(s)
}

// verify is the one read for requests that do not pass the ledger.
func (r *request) verify(ctx context.Context) error {
	if r.verified {
		return nil
	}
	return r.reload(ctx)
}

// input returns what a decision on this request is made from, as of its present snapshot.
func (r *request) input() *decide.Input {
	return &decide.Input{
		Snapshot: r.snapshot, Agent: r.agent, Message: r.message,
		Address: r.address, Client: r.client, SessionID: r.session.ID, ClientTool: r.clientTool,
		ArgumentBytes: r.proxy.Limits.ArgumentBytes, Plans: r.proxy.Plans,
	}
}

// serverBySlug returns nil unless the agent may use the server.
func (r *request) serverBySlug(slug string) *snapshot.Server {
	return r.local.view(r.snapshot.ServerFor(r.agent, slug))
}

func (r *request) routeTo(server *snapshot.Server) route.Key {
	return route.KeyOf(&server.Server, r.agent.MemberID)
}

// targetOf returns the server as the request's agent reaches it.
func (r *request) targetOf(server *snapshot.Server) (*upstream.Target, error) {
	target, err := server.Routes.For(r.agent.MemberID)
	if r.local != nil {
		target, err = upstream.WindowTarget(upstream.Route{TeamID: r.team.id, ConnectionID: r.local.Socket, Replica: r.local.Replica})
	}
	if err != nil {
		return nil, err
	}
	if target.HoldsConnections() {
		return target.While(r.accessTo(server, target)), nil
	}
	return target.For(r.caller()), nil
}

func (r *request) refreshSoon(server *snapshot.Server) <-chan struct{} {
	if r.local != nil {
		return nil // its window's own lists are compared with the pins
	}
	return r.proxy.discovery.RefreshSoon(r.routeTo(server), server.Transport)
}

// reportExchange updates the server's health from how an exchange ended, and names the server in its failure.
func (r *request) reportExchange(ctx context.Context, server *snapshot.Server, err error) error {
	if r.local == nil {
		r.proxy.discovery.ReportExchange(ctx, r.routeTo(server), err)
	}
	if failure, ok := errors.AsType[*upstream.Failure](err); ok {
		return &serverError{server: server.Slug, failure: r.withReconnectLink(server, failure)}
	}
	return err
}

// withReconnectLink tells the agent where a person can fix a connection.
func (r *request) withReconnectLink(server *snapshot.Server, failure *upstream.Failure) *upstream.Failure {
	if !failure.Reconnect {
		return failure
	}
	who := "an admin of the team"
	if server.Personal {
		who = "the user"
	}
	linked := *failure
	linked.What += ". Ask " + who + " to connect it at " + r.baseURL + site.ConnectionPath(
		r.snapshot.Slug,
		server.Slug,
	) + " and then try again"
	return &linked
}

func (r *request) approvalURL(approvalID string) string {
	return r.baseURL + site.ApprovalPath(r.snapshot.Slug, approvalID)
}

// replyID is the id that an answer must carry, or nil.
func (r *request) replyID() wire.Value {
	if r.message.WantsReply() {
		return r.message.ID
	}
	return nil
}

func (r *request) isHandshake() bool {
	return r.message.Method == wire.Initialize || r.message.Method == wire.Discover
}

// result builds the response to this request, in its revision's form.
func (r *request) result(result wire.Object) wire.Pieces {
	if r.modern {
		result = wire.Completed(result)
	}
	return wire.ResultPieces(r.message.ID, result)
}
