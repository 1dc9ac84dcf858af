package oauth

import (
	"context"
	"errors"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

const (
	// A token is renewed in the last quarter of its life, but no earlier than this.
	maxRenewAhead = 5 * time.Minute
	// A lease is extended while its request runs, so it runs out only when its holder has died.
	leaseDuration = 2 * requestTimeout
	leasePoll     = 25 * time.Millisecond
	// retryDelay is how long a failing authorization server is left alone.
	retryDelay = 5 * time.Second
)

// bearer reads its connection for each request, so no replica can hold a stale token.
type bearer struct {
	*Client
	teamID, id string
	// renewing lets one of this replica's requests at a time wait on the store.
	renewing chan struct{}
}

// Bearer returns the source of a connection's access tokens.
func (c *Client) Bearer(connection models.Connection) upstream.Bearer {
	return &bearer{Client: c, teamID: connection.TeamID, id: connection.ID, renewing: make(chan struct{}, 1)}
}

// connectionState is a live connection as it was read.
type connectionState struct {
	models.Connection
	models.Tokens
}

func (h connectionState) due(now time.Time) bool {
	renewAhead := min(h.Expires.Time().Sub(h.Renewed.Time())/4, maxRenewAhead)
	return h.Expires.Passed(now.Add(renewAhead))
}

func needsReconnect(what string) error {
	return &upstream.Failure{Cause: upstream.Unauthorized, What: what, NeverSent: true, Reconnect: true}
}

func storeFailure() error {
	return &upstream.Failure{
		Cause:     upstream.Abandoned,
		What:      "was not called, because Toolgate could not read or store its tokens",
		NeverSent: true,
	}
}

func (b *bearer) read(ctx context.Context) (h connectionState, err error) {
	h.Connection, err = b.store.Team(ctx, b.teamID).Connection(b.id)
	switch {
	case errors.Is(err, models.ErrNotFound):
		return h, &upstream.Failure{Cause: upstream.Disconnected, What: "has been disconnected", NeverSent: true, Reconnect: true}
	case err == nil && h.Died != 0:
		return h, needsReconnect("has to be connected again: " + h.Trouble)
	case err == nil:
		h.Tokens, err = b.store.Tokens(h.Connection)
	}
	if err != nil {
		return h, storeFailure()
	}
	return h, nil
}

func (b *bearer) Token(ctx context.Context) (string, error) {
	h, err := b.read(ctx)
	if err != nil || !h.due(b.store.Now()) {
		return h.Access, err
	}
	token, err := b.renew(ctx, h.Access, false)
	if err != nil && upstream.AsFailure(err).Cause == upstream.TimedOut && !h.Expires.Passed(b.store.Now()) {
		return h.Access, nil
	}
	return token, err
}

func (b *bearer) Replace(ctx context.Context, refused string) (string, error) {
	return b.renew(ctx, refused, true)
}

// renew returns a token in place of old. Of all the requests that want one, on any
// replica, one leases the refresh token and the rest wait for what it stores.
func (b *bearer) renew(ctx context.Context, old string, refused bool) (string, error) {
	late := &upstream.Failure{
		Cause:     upstream.TimedOut,
		What:      "was not called, because its access token was not renewed in time",
		NeverSent: true,
	}
	ctx, cancel := context.WithTimeout(ctx, leaseDuration+requestTimeout)
	defer cancel()
	select {
	case b.renewing <- struct{}{}:
		defer func() { <-b.renewing }()
	case <-ctx.Done():
		return "", late
	}
	for tried := false; ; {
		h, err := b.read(ctx)
		now := b.store.Now()
		usable := !refused && !h.Expires.Passed(now)
		leased := h.LeasedUntil > models.At(now)
		switch {
		case err != nil:
			return "", err
		case h.Access != old, h.Trouble == "" && !leased && (tried || (!refused && !h.due(now))):
			return h.Access, nil
		case usable && (h.Refresh == "" || (leased && h.Trouble != "")):
			return h.Access, nil
		case h.Refresh == "":
			err = b.kill(ctx, h, "its access token has expired or was refused, and the server gave no way to renew it")
		case leased && h.Trouble != "":
			return "", &upstream.Failure{
				Cause:     upstream.Unreachable,
				NeverSent: true,
				What:      "needs a new access token. " + strings.TrimSuffix(h.Trouble, "."),
			}
		case leased:
			select {
			case <-time.After(leasePoll):
			case <-ctx.Done():
				return "", late
			}
		default:
			err = b.refresh(ctx, h)
			tried = err == nil
		}
		if errors.Is(err, errStillRenewing) {
			return "", late
		}
		// Not found means that another replica was quicker, which the next read shows.
		if err != nil && !errors.Is(err, models.ErrNotFound) {
			return "", storeFailure()
		}
	}
}

func (b *bearer) kill(ctx context.Context, h connectionState, why string) error {
	return b.store.Write(ctx, b.teamID, func(tx *models.TeamTx) error { return tx.ExpireConnection(h.Connection, why) })
}

func (b *bearer) GiveUp(ctx context.Context, refused string) error {
	const why = "the server refuses even a token that was just issued"
	h, err := b.read(ctx)
	if err != nil {
		return err
	}
	// While another request renews it, the refusal may only be of a token that is on its way out.
	if h.Access != refused || h.LeasedUntil > models.At(b.store.Now()) || b.kill(ctx, h, why) != nil {
		return &upstream.Failure{Cause: upstream.Forbidden, What: "refused its access token (HTTP 401)"}
	}
	return needsReconnect("has to be connected again: " + why)
}

func (b *bearer) Forbidden(ctx context.Context, challenge string) error {
	parameters := bearerChallenge(challenge)
	scope := JoinScopes(parameters["scope"])
	if parameters["error"] != "insufficient_scope" || scope == "" {
		return nil
	}
	h, err := b.read(ctx)
	if err != nil || JoinScopes(h.Scope, scope) == h.Scope {
		return nil //nolint:nilerr // asking again for the same would not help, so it stays a plain refusal
	}
	if wanted := JoinScopes(h.WantedScope, scope); wanted != h.WantedScope {
		_ = b.store.Team(ctx, b.teamID).WantScope(b.id, wanted) // the next refusal tries again
	}
	return &upstream.Failure{
		Cause:     upstream.Forbidden,
		Reconnect: true,
		What:      "needs more access for this than it was granted: " + models.Storable(scope, 200),
	}
}
