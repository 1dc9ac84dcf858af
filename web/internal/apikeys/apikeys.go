package apikeys

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// KeySpec describes a new API key.
type KeySpec struct {
	Name    string      `json:"name"`
	Role    models.Role `json:"role,omitempty" jsonschema:"At most the caller's own, which is the default."`
	Expires string      `json:"expires,omitempty" jsonschema:"An RFC 3339 time or a date (its end, in UTC). The default is when the calling key expires."`
}

// ActorForKey returns the member for whom an API key acts.
func (s *Service) ActorForKey(ctx context.Context, secret string) (core.Actor, error) {
	if strings.HasPrefix(secret, models.AgentTokenPrefix) {
		return core.Actor{}, &core.Error{
			Kind:    core.Unauthorized,
			Message: "That is an agent's token. The API needs an API key, which starts with " + models.APIKeyPrefix + ".",
		}
	}
	key, err := s.store.APIKeyByHash(ctx, models.HashToken(secret))
	switch {
	case errors.Is(err, models.ErrNotFound):
		return core.Actor{}, &core.Error{
			Kind:    core.Unauthorized,
			Message: "Send a valid API key as Authorization: Bearer <key>. Keys are made in the team's settings.",
		}
	case err != nil:
		return core.Actor{}, err
	case key.Expires.Passed(s.store.Now()):
		return core.Actor{}, &core.Error{
			Kind:    core.Unauthorized,
			Message: "This API key expired at " + key.Expires.Time().Format(time.RFC3339) + ". Make a new one in the team's settings.",
		}
	}
	store := s.store.Team(ctx, key.TeamID)
	team, teamErr := store.Info()
	member, memberErr := store.Member(key.MemberID)
	actor := core.Actor{Team: team, Member: member, Key: &key, Via: "API key " + key.Name + " (" + key.TokenHint + ")"}
	if err := cmp.Or(teamErr, memberErr, actor.Require(models.SeeTeam), s.store.NoteAPIKeyUsed(ctx, key)); err != nil {
		return core.Actor{}, err
	}
	return core.HideClosedServers(ctx, s.store, actor)
}

// handlesKey keeps a key from seeing or ending its maker's stronger ones.
func handlesKey(actor core.Actor, key models.APIKey) bool {
	return actor.Can(models.ManageTeam) || (key.MemberID == actor.Member.ID && (actor.Key == nil || key.Role.Within(actor.Key.Role.Can)))
}

// APIKeys lists the actor's own keys, or for an admin all the team's.
func (s *Service) APIKeys(ctx context.Context, actor core.Actor) ([]models.APIKey, error) {
	keys, err := core.Read(ctx, s.store, actor).APIKeys()
	return slices.DeleteFunc(keys, func(key models.APIKey) bool { return !handlesKey(actor, key) }), err
}

// CreateAPIKey makes a key that acts as the actor, within a role. Its secret is given only here.
func (s *Service) CreateAPIKey(ctx context.Context, actor core.Actor, spec KeySpec) (key models.APIKey, secret string, err error) {
	token := models.NewToken(models.APIKeyPrefix)
	key = models.APIKey{
		MemberID:  actor.Member.ID,
		Maker:     actor.Member.Email,
		Role:      cmp.Or(spec.Role, actor.Member.Role),
		TokenHash: token.Hash,
		TokenHint: token.Hint,
	}
	if spec.Role == "" && !actor.Covers(key.Role) && actor.Key != nil {
		key.Role = actor.Key.Role
	}
	err = core.Change(ctx, s.store, actor, models.SeeTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		var badName, badExpiry error
		key.Name, badName = core.CleanName("The key's name", spec.Name)
		key.Expires, badExpiry = core.ParseExpiry(spec.Expires, tx.Now)
		if err := cmp.Or(badName, core.CheckRole(key.Role), badExpiry); err != nil {
			return event, err
		}
		if !actor.Covers(key.Role) {
			return event, core.Invalidf("role", "The role %s may do things that you may not, so your key cannot have it.", key.Role)
		}
		if actor.Key != nil && actor.Key.Expires != 0 {
			key.Expires = cmp.Or(key.Expires, actor.Key.Expires)
			if key.Expires > actor.Key.Expires {
				return event, core.Invalidf(
					"expires",
					"A key cannot outlive the key that makes it, which expires at %s.",
					actor.Key.Expires.Time().Format(time.RFC3339),
				)
			}
		}
		event = models.AdminEvent{Action: "api_key.create", Subject: key.Name, After: token.Hint + ", " + string(key.Role)}
		if key.Expires != 0 {
			event.After += ", expires " + key.Expires.Time().Format(time.RFC3339)
		}
		return event, tx.CreateAPIKey(&key)
	})
	return key, token.Secret, err
}

// RevokeAPIKey ends a key at once.
func (s *Service) RevokeAPIKey(ctx context.Context, actor core.Actor, id string) error {
	return core.Change(ctx, s.store, actor, models.SeeTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		key, err := tx.APIKey(id)
		if err != nil || !handlesKey(actor, key) {
			return event, cmp.Or(err, models.ErrNotFound)
		}
		return models.AdminEvent{Action: "api_key.revoke", Subject: key.Name, Before: key.TokenHint}, tx.DeleteAPIKey(id)
	})
}
