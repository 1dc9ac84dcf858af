package proxy

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/proxy/internal/respond"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/tunnel"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// localProcess is a server that `toolgate run` has started for one window of a client. The window holds it as a
// ticket that is sealed to its agent and the server, so the process answers no request but the window's own.
type localProcess struct {
	// Run stays the same when the window reconnects.
	Run     string `json:"r"`
	Socket  string `json:"s"`
	Replica string `json:"p"`

	// differing holds the fingerprints of the tools that it has listed otherwise than they were pinned. It is nil until it is loaded.
	differing map[string]string
}

func ticketBinding(r *request, server *snapshot.Server) string {
	return "window " + r.agent.ID + " " + server.ID
}

// AcceptWindow serves the socket of a `toolgate run`, for as long as its agent may use the server.
func (p *Proxy) AcceptWindow(w http.ResponseWriter, hr *http.Request, sockets *tunnel.Registry) {
	ctx, cancel := context.WithCancelCause(hr.Context())
	defer cancel(nil)
	r := &request{proxy: p, out: respond.New(w, nil), cancel: cancel, message: new(wire.Request), header: hr.Header, started: p.Store.Now()}
	defer r.end()
	server, err := admitWindow(ctx, r, hr)
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal {
		http.Error(w, refused.Error(), refused.status)
		return
	}
	if err != nil {
		p.Log.Error("a window's server could not be accepted", "error", err)
		http.Error(w, errStoreDown.Error(), http.StatusServiceUnavailable)
		return
	}
	server = r.releaseSnapshot(server)
	p.jobs.Go("watch a window's access", func(context.Context) { watchWindow(ctx, r) })
	sockets.HoldWindow(ctx, w, hr, r.team.id, func(route upstream.Route) string {
		run := models.Storable(hr.Header.Get(tunnel.HeaderRun), 64)
		process := localProcess{Run: run, Socket: route.ConnectionID, Replica: route.Replica}
		plain, _ := json.Marshal(process) // it is all valid text
		return base64.RawURLEncoding.EncodeToString(p.Store.Keys().Seal(plain, ticketBinding(r, server)))
	})
}

func admitWindow(ctx context.Context, r *request, hr *http.Request) (*snapshot.Server, error) {
	if r.proxy.Site.ForeignHost(hr) || r.proxy.Site.ForeignOrigin(hr) {
		return nil, refuse(http.StatusForbidden, wire.CodeInvalidRequest, "The request's Origin or Host is not this Toolgate's.")
	}
	r.identity.team, r.identity.server, _ = strings.Cut(hr.Header.Get(tunnel.HeaderServer), "/")
	if err := authenticate(ctx, r, hr); err != nil {
		return nil, err
	}
	if err := r.verify(ctx); err != nil {
		return nil, err
	}
	server := r.serverBySlug(r.identity.server)
	if !runsInWindows(server) {
		return nil, refuse(http.StatusConflict, wire.CodeInvalidRequest,
			"The team's server %.40q is not one that each member runs, so a local process cannot stand in for it.", r.identity.server)
	}
	return server, countRequest(ctx, r, true)
}

func runsInWindows(server *snapshot.Server) bool {
	return server != nil && server.Transport == models.Connector && server.Personal
}

// watchWindow frees a socket that no request can use any more. Each request is checked by itself, so there is no hurry.
func watchWindow(ctx context.Context, r *request) {
	checks := time.NewTicker(5 * watchEvery)
	defer checks.Stop()
	for {
		select {
		case <-checks.C:
		case <-ctx.Done():
			return
		case <-r.proxy.draining.Done():
			return
		}
		s, err := r.team.poll(ctx)
		_, refused := r.identity.agentIn(s, r.proxy.Store.Now())
		if refused != nil || errors.Is(err, models.ErrNotFound) {
			r.cancel(errAccessLost)
		}
	}
}

// openTicket sets r.local if the request comes from a window with a process of its own.
func (r *relay) openTicket(ctx context.Context) error {
	ticket := r.header.Get(tunnel.HeaderTicket)
	if ticket == "" {
		return nil
	}
	server := r.serverBySlug(r.identity.server)
	invalid := refuse(http.StatusForbidden, wire.CodeInvalidRequest,
		"The server has changed in Toolgate since this window started it, or another agent did. Restart the server in the client.")
	sealed, err := base64.RawURLEncoding.DecodeString(ticket)
	if err != nil || !runsInWindows(server) {
		return invalid
	}
	plain, err := r.proxy.Store.Keys().Unseal(sealed, ticketBinding(r.request, server))
	if err != nil {
		return invalid
	}
	r.local = new(localProcess)
	if err := json.Unmarshal(plain, r.local); err != nil {
		return invalid
	}
	if r.message.Method != wire.CallTool {
		return nil
	}
	r.local.differing, err = r.loadDiffering(ctx)
	return err
}
