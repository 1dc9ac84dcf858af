package ops

import (
	"context"
	"errors"
	"strings"

	"toolgate/models"
)

// ActorForKey gives the member for whom an API key acts.
func (s *Service) ActorForKey(ctx context.Context, secret string) (Actor, error) {
	if strings.HasPrefix(secret, models.AgentTokenPrefix) {
		return Actor{}, &Error{Kind: Unauthorized, Message: "That is an agent's token. The API needs an API key, which starts with " + models.APIKeyPrefix + "."}
	}
	key, err := s.store.APIKeyByHash(ctx, models.HashToken(secret))
	if errors.Is(err, models.ErrNotFound) {
		return Actor{}, &Error{Kind: Unauthorized, Message: "Send a valid API key as Authorization: Bearer <key>. Keys are made in the team's settings."}
	} else if err != nil {
		return Actor{}, err
	}
	store := s.store.Team(ctx, key.TeamID)
	team, err := store.Info()
	if err != nil {
		return Actor{}, err
	}
	member, err := store.Member(key.MemberID)
	return Actor{Team: team, Member: member, Via: "API key " + key.Name + " (" + key.TokenHint + ")"}, err
}

// APIKeys lists the team's keys.
func (s *Service) APIKeys(ctx context.Context, actor Actor) ([]models.APIKey, error) {
	if err := actor.need(models.ManageTeam); err != nil {
		return nil, err
	}
	return s.read(ctx, actor).APIKeys()
}

// CreateAPIKey makes a key that acts as the actor. Its secret is given only here.
func (s *Service) CreateAPIKey(ctx context.Context, actor Actor, name string) (key models.APIKey, secret string, err error) {
	token := models.NewToken(models.APIKeyPrefix)
	err = s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if name, err = cleanName("The key's name", name); err != nil {
			return event, err
		}
		key = models.APIKey{MemberID: actor.Member.ID, Name: name, TokenHash: token.Hash, TokenHint: token.Hint}
		return models.AdminEvent{Action: "api_key.create", Subject: name, After: token.Hint}, tx.CreateAPIKey(&key)
	})
	return key, token.Secret, err
}

// RevokeAPIKey ends a key at once.
func (s *Service) RevokeAPIKey(ctx context.Context, actor Actor, id string) error {
	return s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		key, err := tx.APIKey(id)
		if err != nil {
			return event, err
		}
		return models.AdminEvent{Action: "api_key.revoke", Subject: key.Name, Before: key.TokenHint}, tx.DeleteAPIKey(id)
	})
}
