package agents

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/throttle"
)

const (
	// refreshGrace lets a client's parallel requests, or its retry, present the same token.
	refreshGrace = time.Minute
	// longestRace is how many tokens a racing request may be behind. That many graces are less
	// than an access token's life, so a thief who keeps rotating is still noticed.
	longestRace = 8
)

// lateness is how far behind a process may be that shares its sign-in with others on one machine.
type lateness struct {
	tokens        int
	sinceRotation time.Duration
}

// allowedLateness goes by the name that the member consented to, which a thief cannot change.
func allowedLateness(client models.OAuthClient) lateness {
	if strings.Contains(strings.ToLower(client.Name), "codex") {
		// A Codex process keeps the token that it read at its start. This is a week of rotations by the others.
		return lateness{tokens: 7 * 24 * 4, sinceRotation: 7 * 24 * time.Hour}
	}
	return lateness{tokens: 1, sinceRotation: 24 * time.Hour}
}

// RotateRefreshToken is RotateRefreshTokenFrom for an unknown address, from which no late refresh is taken.
func (s *Service) RotateRefreshToken(ctx context.Context, found models.Consent, presented string) (string, error) {
	return s.RotateRefreshTokenFrom(ctx, found, presented, "")
}

// RotateRefreshTokenFrom spends a refresh token that came from an address, and returns the next. The caller has checked the client.
func (s *Service) RotateRefreshTokenFrom(ctx context.Context, found models.Consent, presented, address string) (next string, err error) {
	network := hex.EncodeToString(s.store.Keys().Derive("network " + found.AgentID + " " + throttle.NetworkOf(address)))
	err = s.updateConsent(ctx, found, func(consent *models.Consent, now time.Time) (theft string) {
		sinceRotation := now.Sub(consent.Rotated.Time())
		racing := consent.PreviousHash != "" && sinceRotation <= refreshGrace
		if models.HashToken(presented) == consent.RefreshHash {
			if !racing {
				consent.PreviousHash = consent.RefreshHash
			}
			next = s.successorOf(presented)
			consent.RefreshHash = models.HashToken(next)
			consent.Rotated = models.At(now)
			consent.Client.NetworkHash = network
			return ""
		}
		if racing {
			next = s.catchUp(presented, longestRace, consent.RefreshHash, consent.PreviousHash)
		}
		allowed := allowedLateness(consent.Client)
		sameNetwork := address != "" && network == consent.Client.NetworkHash
		if next == "" && sameNetwork && sinceRotation <= allowed.sinceRotation {
			next = s.catchUp(presented, allowed.tokens, consent.RefreshHash, "")
		}
		if next == "" {
			return "A refresh token was used again after it had been replaced, so it may have been stolen."
		}
		return ""
	})
	if err != nil {
		return "", err
	}
	return next, nil
}

// catchUp returns the present refresh token for one that is at most that many behind, or "".
// It also returns "" for a token that is older than the one with oldestHash.
func (s *Service) catchUp(token string, behind int, presentHash, oldestHash string) string {
	for range behind {
		token = s.successorOf(token)
		switch models.HashToken(token) {
		case presentHash:
			return token
		case oldestHash:
			return ""
		}
	}
	return ""
}

// successorOf is a function of the token, so that racing requests all get the same
// one although only its hash is stored.
func (s *Service) successorOf(token string) string {
	family, _, _ := strings.Cut(token, ".")
	mac := hmac.New(sha256.New, s.store.Keys().Derive("refresh token"))
	mac.Write([]byte(token))
	return family + "." + hex.EncodeToString(mac.Sum(nil)[:20])
}
