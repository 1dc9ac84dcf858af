package upstream

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// oldestRevision is asked for where a server refuses a revision that it does not know, although it should name its own.
const oldestRevision = "2024-11-05"

var aboutTheRevision = regexp.MustCompile(`(?i)protocol.?version`)

// Handshake opens a session under a legacy revision and returns the server's initialize result. A server
// that refuses what it does not know, as older Java SDKs do, is offered fewer capabilities until it accepts.
func (c *Client) Handshake(ctx context.Context, target *Target, revision string, capabilities wire.Object) (Session, wire.Object, error) {
	got := c.initialize(ctx, target, revision, capabilities)
	if got.reply != nil && got.reply.Error != nil && aboutTheRevision.MatchString(got.reply.Error.Message) {
		revision = oldestRevision
		if older := c.initialize(ctx, target, revision, capabilities); older.accepted() {
			got = older
		}
	}
	for _, fewer := range simplerCapabilities(capabilities) {
		if !got.mayRefuseCapabilities(target) {
			break
		}
		if simpler := c.initialize(ctx, target, revision, fewer); simpler.accepted() {
			got = simpler
		}
	}
	if got.err != nil {
		return Session{}, nil, got.err
	}
	if got.reply.Error != nil {
		return Session{}, nil, &Failure{Cause: NotMCP, What: fmt.Sprintf("refused the MCP handshake: %.200q", got.reply.Error.Message)}
	}
	session := Session{
		Revision: got.reply.Result.Text("protocolVersion"),
		ID:       got.header.Get(wire.HeaderSession),
		Cookies:  Cookies(got.header),
	}
	if _, err := time.Parse(time.DateOnly, session.Revision); err != nil {
		return Session{}, nil, &Failure{Cause: NotMCP, What: "answered the handshake without naming an MCP revision"}
	}
	if wire.IsModern(session.Revision) {
		session.Revision = revision // a server that answers initialize is not stateless, whatever it says
	}
	return session, got.reply.Result, c.Send(ctx, target, session, wire.NewRequest(nil, wire.Initialized, nil))
}

func (c *Client) initialize(ctx context.Context, target *Target, revision string, capabilities wire.Object) outcome {
	params := wire.Fields("protocolVersion", wire.String(revision)).
		With("capabilities", capabilities.JSON()).
		With("clientInfo", c.identity())
	return c.exchange(ctx, target, Session{}, Call{Method: wire.Initialize, Params: params})
}

func (a outcome) accepted() bool { return a.err == nil && a.reply.Error == nil }

// mayRefuseCapabilities reports whether a handshake failed in one of the ways in which a parser's error surfaces.
func (a outcome) mayRefuseCapabilities(target *Target) bool {
	if a.err == nil {
		return a.reply.Error != nil && a.reply.Error.Code != wire.CodeMethodNotFound
	}
	failure := AsFailure(a.err)
	if failure.NeverSent {
		return false
	}
	// Over stdio the error is only logged, or ends the process.
	unanswered := failure.Cause == CutOff || (failure.Cause == TimedOut && target.transport == models.Connector)
	return unanswered ||
		slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}, a.status)
}

// simplerCapabilities returns what to offer in turn: the capabilities as 2025-06-18 knew them, as 2024-11-05 did, and none.
func simplerCapabilities(capabilities wire.Object) (steps []wire.Object) {
	last := string(capabilities.JSON())
	for _, names := range [][]string{{"roots", "sampling", "elicitation"}, {"roots", "sampling"}, {}} {
		step := wire.Object{}
		for _, name := range names {
			if capabilities.Has(name) {
				step = step.With(name, wire.Value(`{}`))
			}
		}
		if text := string(step.JSON()); text != last {
			last = text
			steps = append(steps, step)
		}
	}
	return steps
}
