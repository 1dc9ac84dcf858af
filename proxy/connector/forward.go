package connector

import (
	"errors"
	"io"
	"log"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

var (
	// forwardedHeaders and Mcp-Param-* are all that the server gets of a request's headers.
	forwardedHeaders = []string{
		"Accept",
		wire.HeaderSession,
		wire.HeaderRevision,
		wire.HeaderMethod,
		wire.HeaderName,
		wire.HeaderLastEvent,
		"Traceparent",
		"Tracestate",
		"Baggage",
	}
	returnedHeaders = []string{"Content-Type", wire.HeaderSession, wire.HeaderRevision, "Retry-After"}
)

// Forward serves one private HTTP server. A request's path, query and host are never
// read, so Toolgate cannot steer it to anything else on the network.
type Forward struct {
	endpoint   models.Endpoint
	allowRoots bool
	log        *log.Logger
	client     *upstream.Client
	target     atomic.Pointer[upstream.Target]
	cookies    sessionCookies
}

// NewForward takes the server's URL, and headers that never leave this network.
func NewForward(endpoint models.Endpoint, allowRoots bool, version string, logger *log.Logger) *Forward {
	return &Forward{endpoint: endpoint, allowRoots: allowRoots, log: logger,
		client: upstream.NewClient(upstream.Config{Guard: upstream.OwnNetwork(), MaxMessageBytes: maxMessageBytes, Version: version})}
}

// Close drops its connections.
func (f *Forward) Close() { f.client.Close() }

// resolveTarget finds out, once, which transport the server speaks.
func (f *Forward) resolveTarget(r *http.Request) (*upstream.Target, error) {
	if known := f.target.Load(); known != nil {
		return known, nil
	}
	target, err := upstream.NewTarget("", models.Streamable, f.endpoint)
	if err != nil {
		return nil, err
	}
	found, err := f.client.Discover(r.Context(), target, math.MaxInt)
	if err == nil {
		target, err = upstream.NewTarget("", found.Transport, f.endpoint)
	}
	if err != nil {
		failure := *upstream.AsFailure(err)
		failure.NeverSent = true
		if failure.Cause == upstream.Unauthorized {
			failure.What = "needs credentials (HTTP 401), which its connector takes with --header"
		}
		if r.Context().Err() == nil {
			f.log.Printf("--forward: %s", printable(failure.Error()))
		}
		return nil, &failure
	}
	f.target.Store(target)
	return target, nil
}

func (f *Forward) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := upstream.Request{Method: r.Method, Header: http.Header{}}
	switch r.Method {
	case http.MethodPost:
		request.Body = readMessage(w, r, f.allowRoots)
		if request.Body == nil {
			return
		}
	case http.MethodGet, http.MethodDelete:
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	for name, values := range r.Header {
		if slices.Contains(forwardedHeaders, name) || strings.HasPrefix(name, wire.HeaderParamPrefix) {
			request.Header[name] = values
		}
	}
	err := f.relay(w, r, request)
	if err == nil {
		return
	}
	if isStreaming(w) {
		panic(http.ErrAbortHandler) // a clean end would look like the server's own
	}
	upstream.AsFailure(err).Report(w)
}

func (f *Forward) relay(w http.ResponseWriter, r *http.Request, request upstream.Request) error {
	target, err := f.resolveTarget(r)
	if err != nil {
		return err
	}
	f.cookies.addTo(request)
	response, err := f.client.Do(r.Context(), target, request)
	if err != nil {
		return err
	}
	defer response.Close()
	f.cookies.keep(response.Header)
	var body []byte
	if !response.IsStream() {
		if body, err = response.Body(); err != nil {
			return err
		}
	}
	for _, name := range returnedHeaders {
		if value := response.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	if !response.IsStream() {
		w.WriteHeader(response.Status)
		_, _ = w.Write(body) // Toolgate may have left
		return nil
	}
	sendEvents(w)
	for {
		event, err := response.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		sendEvents(w, event)
	}
}
