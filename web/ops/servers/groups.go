package servers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// SetServerGroups limits a server to the agents of some groups' members. With no groups it is open to all.
func (s *Service) SetServerGroups(ctx context.Context, actor core.Actor, slug string, groups []string) error {
	describe := func(groups []string) string { return cmp.Or(strings.Join(groups, ", "), "every member") }
	set := func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
		after, err := core.CleanGroups(groups)
		if err != nil {
			return event, err
		}
		serverGroups, err := tx.ServerGroups()
		if err != nil {
			return event, fmt.Errorf("list server groups: %w", err)
		}
		before := serverGroups[server.ID]
		if slices.Equal(before, after) {
			return event, nil
		}
		if err := tx.SetServerGroups(server.ID, after); err != nil {
			return event, fmt.Errorf("set server groups: %w", err)
		}
		return models.AdminEvent{Action: "server.groups", Subject: server.Slug, Before: describe(before), After: describe(after)}, nil
	}
	return core.ChangeServer(ctx, s.store, actor, models.ManageTeam, slug, set)
}

// UsableServers lists the servers that the actor's own agents can be given. Roles
// that oversee the team see more than these.
func (s *Service) UsableServers(ctx context.Context, actor core.Actor) ([]models.Server, error) {
	store := s.store.Team(ctx, actor.Team.ID)
	kept, err := store.ServerGroups()
	if err != nil {
		return nil, fmt.Errorf("list server groups: %w", err)
	}
	return store.Hide(kept.ClosedTo(actor.Member.Groups)).Servers()
}
