package upstream

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// aboutTheSession matches the words with which servers refuse a request outside a session.
var aboutTheSession = regexp.MustCompile(`(?i)session|initiali[sz]|handshake`)

// suspicion is what an answer says about its session.
type suspicion int

const (
	sessionFine suspicion = iota
	// refusedUnread is the specification's 404, or the 400 or 410 that many servers send in its place.
	refusedUnread
	// failedUnclearly is any other failure that may be about the session. A tool may have run before it.
	failedUnclearly
	// failedOtherwise is a failure that is usually the request's own, but is all that some servers say of a lost session.
	failedOtherwise
)

func suspect(status int, text string) suspicion {
	mentioned := aboutTheSession.MatchString(text)
	switch {
	case status == http.StatusNotFound, status == http.StatusGone, status == http.StatusBadRequest && mentioned:
		return refusedUnread
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden, mentioned:
		return failedUnclearly
	case status == http.StatusInternalServerError:
		return failedOtherwise
	}
	return sessionFine
}

// outcome is how one exchange ended.
type outcome struct {
	reply  *wire.Reply
	header http.Header
	status int
	// body is that of an HTTP error.
	body []byte
	err  error
}

func (a outcome) suspicion() suspicion {
	switch {
	case a.reply != nil && a.reply.Error != nil:
		return cmp.Or(suspect(a.status, a.reply.Error.Message+string(a.reply.Error.Data)), failedOtherwise)
	case a.reply != nil && string(a.reply.Result.Get("isError")) == "true" && aboutTheSession.Match(a.reply.Result.Get("content")):
		return failedOtherwise
	case a.err == nil:
		return sessionFine
	case a.status != 0:
		return suspect(a.status, string(a.body))
	}
	// A failure that asks for a new OAuth connection is about the token.
	if failure, ok := errors.AsType[*Failure](a.err); ok && !failure.Reconnect && failure.Status != 0 {
		return suspect(failure.Status, "")
	}
	return sessionFine
}

// failed reports whether an exchange failed for another reason than that the server lacks the method.
func (a outcome) failed() bool {
	unknownMethod := a.reply != nil && a.reply.Error != nil && a.reply.Error.Code == wire.CodeMethodNotFound
	return !unknownMethod && a.suspicion() != sessionFine
}

// checkSession returns a failure if an answer was caused by a session that the server has lost. It asks for a
// second sign, because a tool that has run can fail with the same status and words.
func (c *Client) checkSession(ctx context.Context, target *Target, session Session, got outcome) error {
	suspected := got.suspicion()
	// A server without session ids may still need its handshake again after a restart, but only says so in words.
	if suspected == sessionFine || (session.ID == "" && (got.reply == nil || got.reply.Error == nil)) {
		return nil
	}
	confirm := c.HasLost
	if suspected == failedOtherwise {
		if !got.failed() || session.ID == "" || target.transport != models.Streamable {
			return nil
		}
		confirm = c.listsOnlyInNewSession
	}
	lost, err := confirm(ctx, target, session)
	switch {
	case !lost:
		return err
	case suspected == refusedUnread:
		return &Failure{Cause: SessionGone, Status: got.status, What: "has forgotten the session"}
	}
	return &Failure{Cause: SessionFailed, What: "had lost its session. The call was not repeated, because it may have run"}
}

// HasLost reports whether a server no longer knows a legacy session. It makes no call. Its
// error is set only if the server turns out to refuse the credentials themselves.
func (c *Client) HasLost(ctx context.Context, target *Target, session Session) (bool, error) {
	// Some servers answer a ping outside any session.
	for _, method := range []string{wire.Ping, wire.ListTools} {
		probe := c.exchange(ctx, target, session, Call{Method: method, Silence: probeTimeout})
		if failure, ok := errors.AsType[*Failure](probe.err); ok && (failure.Cause == Unauthorized || failure.Cause == Forbidden) {
			return c.acceptsNewSession(ctx, target, session)
		}
		switch {
		case !probe.failed() && probe.reply == nil:
			return false, nil
		case !probe.failed():
		case probe.suspicion() != failedOtherwise:
			return true, nil
		case method == wire.ListTools:
			return c.acceptsNewSession(ctx, target, session)
		}
	}
	return false, nil
}

// listsOnlyInNewSession confirms a loss without regard to the server's words.
func (c *Client) listsOnlyInNewSession(ctx context.Context, target *Target, session Session) (bool, error) {
	probe := c.exchange(ctx, target, session, Call{Method: wire.ListTools, Silence: probeTimeout})
	if !probe.failed() {
		return false, nil
	}
	return c.acceptsNewSession(ctx, target, session)
}

// acceptsNewSession tells a lost session from refused credentials or a broken server, which look the same inside the session.
func (c *Client) acceptsNewSession(ctx context.Context, target *Target, old Session) (bool, error) {
	fresh, _, err := c.Handshake(ctx, target, old.Revision, nil)
	if err != nil {
		if failure := AsFailure(err); failure.Cause == Unauthorized || failure.Reconnect {
			return false, afterSending(failure)
		}
		return false, nil
	}
	defer c.End(ctx, target, fresh)
	// Some servers let anyone shake hands, and check credentials only afterwards.
	probe := c.exchange(ctx, target, fresh, Call{Method: wire.ListTools, Silence: probeTimeout})
	return probe.err == nil && !probe.failed(), nil
}
