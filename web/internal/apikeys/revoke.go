package apikeys

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// RevokeAPIKey ends a key at once. The keys that were made with it keep working, so that a script can replace its own key.
func (s *Service) RevokeAPIKey(ctx context.Context, actor core.Actor, id string) error {
	_, err := s.RevokeKeyFamily(ctx, actor, id, false)
	return err
}

// KeysMadeWith lists the keys that were created with a key, or with one of those.
func (s *Service) KeysMadeWith(ctx context.Context, actor core.Actor, id string) ([]models.APIKey, error) {
	_, descendants, err := keyFamily(core.Read(ctx, s.store, actor), actor, id)
	return descendants, err
}

// RevokeKeyFamily ends a key and returns the keys that were made with it. It ends those too if cascade is set.
func (s *Service) RevokeKeyFamily(ctx context.Context, actor core.Actor, id string, cascade bool) ([]models.APIKey, error) {
	var descendants []models.APIKey
	err := core.Change(ctx, s.store, actor, models.SeeTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		var key models.APIKey
		key, descendants, err = keyFamily(&tx.TeamStore, actor, id)
		if err != nil {
			return event, err
		}
		event = models.AdminEvent{Action: "api_key.revoke", Subject: key.Name, Before: key.TokenHint}
		ended := []models.APIKey{key}
		if len(descendants) > 0 && cascade {
			ended = append(ended, descendants...)
			event.After = "also revoked, as made with it: " + Names(descendants)
		} else if len(descendants) > 0 {
			event.After = "still working, although made with it: " + Names(descendants)
		}
		for _, each := range ended {
			if err := tx.DeleteAPIKey(each.ID); err != nil {
				return event, fmt.Errorf("delete API key: %w", err)
			}
		}
		return event, nil
	})
	return descendants, err
}

// keyFamily returns a key that the actor may revoke, with its descendants. None of those has more rights than it.
func keyFamily(store *models.TeamStore, actor core.Actor, id string) (models.APIKey, []models.APIKey, error) {
	keys, err := store.APIKeys()
	if err != nil {
		return models.APIKey{}, nil, fmt.Errorf("list API keys: %w", err)
	}
	at := slices.IndexFunc(keys, func(key models.APIKey) bool { return key.ID == id })
	if at < 0 || !mayManage(actor, keys[at]) {
		return models.APIKey{}, nil, models.ErrNotFound
	}
	children := map[string][]models.APIKey{}
	for _, key := range keys {
		children[key.ParentID] = append(children[key.ParentID], key)
	}
	family := []models.APIKey{keys[at]}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].ID]...)
		delete(children, family[i].ID)
	}
	return family[0], family[1:], nil
}

// Names lists keys for a message.
func Names(keys []models.APIKey) string {
	var names []string
	for _, key := range keys {
		names = append(names, key.Name+" ("+key.TokenHint+")")
	}
	return core.WithCommas(names)
}
