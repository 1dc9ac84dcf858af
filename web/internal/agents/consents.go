package agents

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

const (
	codeLife = 5 * time.Minute
	// refreshLife starts again with each refresh, so only an idle client lapses.
	refreshLife = 90 * 24 * time.Hour

	codePrefix    = "tgo_"
	refreshPrefix = "tgr_"
	lapsedPerRun  = 200
)

// ErrGrantEnded is the one answer for a code or a refresh token that cannot be used.
var ErrGrantEnded = errors.New("The code or refresh token is unknown, already used, expired or revoked. Authorize again.")

// SuggestAgentName names a consent's agent after its client and its member.
func (s *Service) SuggestAgentName(ctx context.Context, actor core.Actor, client string) (string, error) {
	agents, err := core.Read(ctx, s.store, actor).Agents()
	if err != nil {
		return "", fmt.Errorf("list agents: %w", err)
	}
	person, _, _ := strings.Cut(actor.Member.Email, "@")
	return freeName(agents, fmt.Sprintf("%.45s (%.25s)", client, person), " "), nil
}

// GrantConsent makes the actor's agent for an OAuth client, and returns the code that the client redeems.
func (s *Service) GrantConsent(ctx context.Context, actor core.Actor, spec AgentSpec, consent models.Consent) (code string, err error) {
	token := models.NewToken(codePrefix)
	agent := models.Agent{
		MemberID:   actor.Member.ID,
		Kind:       models.OAuthAgent,
		TokenHash:  models.NewToken("").Hash,
		TokenHint:  "OAuth",
		AllServers: true,
	}
	err = core.Change(ctx, s.store, actor, models.OwnAgents, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if event, err = spec.create(tx, &agent); err != nil {
			return event, err
		}
		consent.AgentID = agent.ID
		consent.CodeHash = token.Hash
		consent.Expires = models.At(tx.Now.Add(codeLife))
		if err := tx.CreateConsent(consent); err != nil {
			return event, fmt.Errorf("create consent: %w", err)
		}
		event.After += fmt.Sprintf(", for the OAuth client %q at %s", consent.Client.Name, consent.RedirectURI)
		return event, nil
	})
	if err != nil {
		return "", err
	}
	return token.Secret, nil
}

// Consent returns the OAuth side of an agent that the actor was allowed to read.
func (s *Service) Consent(ctx context.Context, actor core.Actor, agent models.Agent) (models.Consent, error) {
	return core.Read(ctx, s.store, actor).Consent(agent.ID)
}

// ConsentByCode finds the consent that a code was given for, spent or not.
func (s *Service) ConsentByCode(ctx context.Context, code string) (models.Consent, error) {
	return consentOrEnded(s.store.ConsentByCode(ctx, models.HashToken(code)))
}

// ConsentByToken finds the consent of a refresh token, spent or not.
func (s *Service) ConsentByToken(ctx context.Context, token string) (models.Consent, error) {
	family, _, _ := strings.Cut(token, ".")
	return consentOrEnded(s.store.ConsentByFamily(ctx, models.HashToken(family)))
}

// ConsentByAccessToken finds the consent of an access token that is still good.
func (s *Service) ConsentByAccessToken(ctx context.Context, token string) (models.Consent, error) {
	claims, err := s.gateway.ReadAccessToken(token)
	if err != nil {
		return models.Consent{}, ErrGrantEnded
	}
	return consentOrEnded(s.store.Team(ctx, claims.TeamID).Consent(claims.Subject))
}

func consentOrEnded(consent models.Consent, err error) (models.Consent, error) {
	return consent, core.IfMissing(err, ErrGrantEnded)
}

// RedeemCode returns a consent's first refresh token. The caller has checked the client and its verifier.
func (s *Service) RedeemCode(ctx context.Context, found models.Consent) (refreshToken string, err error) {
	family := models.NewToken(refreshPrefix)
	refreshToken = s.successorOf(family.Secret)
	err = s.updateConsent(ctx, found, func(consent *models.Consent, now time.Time) (theft string) {
		if consent.FamilyHash != "" {
			return "Its authorization code was used twice."
		}
		consent.FamilyHash = family.Hash
		consent.RefreshHash = models.HashToken(refreshToken)
		consent.Rotated = models.At(now)
		return ""
	})
	if err != nil {
		return "", err
	}
	return refreshToken, nil
}

// updateConsent stores a live consent as update leaves it, or ends it if update reports a sign of theft.
func (s *Service) updateConsent(ctx context.Context, found models.Consent, update func(*models.Consent, time.Time) (theft string)) error {
	var theft string
	err := s.store.Write(ctx, found.TeamID, func(tx *models.TeamTx) error {
		consent, err := tx.Consent(found.AgentID)
		if err != nil {
			return fmt.Errorf("load consent: %w", err)
		}
		agent, err := tx.Agent(found.AgentID)
		if err != nil {
			return fmt.Errorf("load agent: %w", err)
		}
		if consent.Expires.Passed(tx.Now) || agent.Revoked != 0 || agent.Expires.Passed(tx.Now) {
			return ErrGrantEnded
		}
		theft = update(&consent, tx.Now)
		if theft != "" {
			return endConsent(tx, consent, theft)
		}
		consent.Expires = models.At(tx.Now.Add(refreshLife))
		return tx.SetRefreshToken(consent)
	})
	if err != nil {
		return core.IfMissing(err, ErrGrantEnded)
	}
	if theft != "" {
		return ErrGrantEnded
	}
	return nil
}

// EndConsent revokes an agent at its own client's request.
func (s *Service) EndConsent(ctx context.Context, consent models.Consent) error {
	return s.store.Write(ctx, consent.TeamID,
		func(tx *models.TeamTx) error { return endConsent(tx, consent, "Its client revoked its token.") })
}

func endConsent(tx *models.TeamTx, consent models.Consent, why string) error {
	agent, err := tx.Agent(consent.AgentID)
	if err != nil {
		return fmt.Errorf("load agent: %w", err)
	}
	if err := tx.DeleteConsent(consent.AgentID); err != nil {
		return fmt.Errorf("delete consent: %w", err)
	}
	if agent.Revoked != 0 {
		return nil
	}
	event, err := revokeAgent(tx, &agent)
	if err != nil {
		return err
	}
	if err := tx.UpdateAgent(&agent); err != nil {
		return fmt.Errorf("update agent: %w", err)
	}
	event.Actor = "Toolgate"
	event.Via = "OAuth"
	event.After = why
	return tx.LogAdminEvent(event)
}

// EndLapsedConsents keeps agents that can never call again off the team's list.
func (s *Service) EndLapsedConsents(ctx context.Context) error {
	lapsed, err := s.store.LapsedConsents(ctx, lapsedPerRun)
	if err != nil {
		return fmt.Errorf("list lapsed consents: %w", err)
	}
	var failures []error
	for _, consent := range lapsed {
		why := "Its client has been inactive for 90 days."
		if consent.FamilyHash == "" {
			why = "Its client never fetched its token."
		}
		err := s.store.Write(ctx, consent.TeamID, func(tx *models.TeamTx) error { return endConsent(tx, consent, why) })
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
