package apikeys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	key, err := s.validKey(ctx, secret)
	if err != nil {
		return core.Actor{}, err
	}
	store := s.store.Team(ctx, key.TeamID)
	team, err := store.Info()
	if err != nil {
		return core.Actor{}, fmt.Errorf("load team: %w", err)
	}
	member, err := store.Member(key.MemberID)
	if err != nil {
		return core.Actor{}, fmt.Errorf("load member: %w", err)
	}
	actor := core.Actor{Team: team, Member: member, Key: &key, Via: "API key " + key.Name + " (" + key.TokenHint + ")"}
	if err := actor.Require(models.SeeTeam); err != nil {
		return core.Actor{}, err
	}
	if err := s.store.NoteAPIKeyUsed(ctx, key); err != nil {
		return core.Actor{}, fmt.Errorf("note the key's use: %w", err)
	}
	return core.HideClosedServers(ctx, s.store, actor)
}

func (s *Service) validKey(ctx context.Context, secret string) (models.APIKey, error) {
	refuse := func(message string) (models.APIKey, error) {
		return models.APIKey{}, &core.Error{Kind: core.Unauthorized, Message: message}
	}
	if strings.HasPrefix(secret, models.AgentTokenPrefix) {
		return refuse("That is an agent's token. The API needs an API key, which starts with " + models.APIKeyPrefix + ".")
	}
	key, err := s.store.APIKeyByHash(ctx, models.HashToken(secret))
	if errors.Is(err, models.ErrNotFound) {
		return refuse("Send a valid API key as Authorization: Bearer <key>. Create keys in the team's settings.")
	}
	if err != nil {
		return models.APIKey{}, fmt.Errorf("load API key: %w", err)
	}
	if key.Expires.Passed(s.store.Now()) {
		return refuse("This API key expired at " + key.Expires.Time().Format(time.RFC3339) + ". Create a new one in the team's settings.")
	}
	return key, nil
}

// mayManage keeps a key from seeing or ending its maker's stronger ones.
func mayManage(actor core.Actor, key models.APIKey) bool {
	return actor.Can(models.ManageTeam) || (key.MemberID == actor.Member.ID && (actor.Key == nil || key.Role.Within(actor.Key.Role.Can)))
}

// APIKeys lists the actor's own keys, or for an admin all the team's.
func (s *Service) APIKeys(ctx context.Context, actor core.Actor) ([]models.APIKey, error) {
	keys, err := core.Read(ctx, s.store, actor).APIKeys()
	if err != nil {
		return nil, fmt.Errorf("list API keys: %w", err)
	}
	return slices.DeleteFunc(keys, func(key models.APIKey) bool { return !mayManage(actor, key) }), nil
}

// CreateAPIKey makes a key that acts as the actor, within a role. Its secret is returned only here.
func (s *Service) CreateAPIKey(ctx context.Context, actor core.Actor, spec KeySpec) (key models.APIKey, secret string, err error) {
	token := models.NewToken(models.APIKeyPrefix)
	err = core.Change(ctx, s.store, actor, models.SeeTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if key, err = spec.newKey(actor, tx.Now); err != nil {
			return event, err
		}
		key.TokenHash = token.Hash
		key.TokenHint = token.Hint
		if actor.Key != nil {
			// A key that was revoked while its request was under way must not leave a child behind.
			if _, err := tx.APIKey(actor.Key.ID); err != nil {
				return event, core.IfMissing(err, &core.Error{Kind: core.Unauthorized, Message: "This API key has just been revoked."})
			}
			key.ParentID = actor.Key.ID
			key.MadeWith = actor.Via
		}
		if err := tx.CreateAPIKey(&key); err != nil {
			return event, fmt.Errorf("create API key: %w", err)
		}
		event = models.AdminEvent{Action: "api_key.create", Subject: key.Name, After: token.Hint + ", " + string(key.Role)}
		if key.Expires != 0 {
			event.After += ", expires " + key.Expires.Time().Format(time.RFC3339)
		}
		return event, nil
	})
	if err != nil {
		return models.APIKey{}, "", err
	}
	return key, token.Secret, nil
}

// newKey checks the spec. A key can neither do more nor live longer than the actor that makes it.
func (spec KeySpec) newKey(actor core.Actor, now time.Time) (key models.APIKey, err error) {
	key = models.APIKey{MemberID: actor.Member.ID, Maker: actor.Member.Email, Role: cmp.Or(spec.Role, actor.Member.Role)}
	if spec.Role == "" && !actor.Covers(key.Role) && actor.Key != nil {
		key.Role = actor.Key.Role
	}
	if key.Name, err = core.CleanName("The key's name", spec.Name); err != nil {
		return key, err
	}
	if err := core.CheckRole(key.Role); err != nil {
		return key, err
	}
	if key.Expires, err = core.ParseExpiry(spec.Expires, now); err != nil {
		return key, err
	}
	if !actor.Covers(key.Role) {
		return key, core.Invalidf("role", "The role %s may do things that you may not, so your key cannot have it.", key.Role)
	}
	if actor.Key == nil || actor.Key.Expires == 0 {
		return key, nil
	}
	key.Expires = cmp.Or(key.Expires, actor.Key.Expires)
	if key.Expires > actor.Key.Expires {
		latest := actor.Key.Expires.Time().Format(time.RFC3339)
		return key, core.Invalidf("expires", "A key cannot expire later than the key that creates it, which expires at %s.", latest)
	}
	return key, nil
}
