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
	return s.EditServerGroups(ctx, actor, slug, core.ListEdit{Saved: groups})
}

// EditServerGroups is SetServerGroups for a form, which must not undo what others changed while it was open.
func (s *Service) EditServerGroups(ctx context.Context, actor core.Actor, slug string, edit core.ListEdit) error {
	describe := func(groups []string) string { return cmp.Or(strings.Join(groups, ", "), "every member") }
	set := func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
		serverGroups, err := tx.ServerGroups()
		if err != nil {
			return event, fmt.Errorf("list server groups: %w", err)
		}
		before := serverGroups[server.ID]
		after, err := core.CleanGroups(edit.Apply(before))
		if err != nil {
			return event, err
		}
		// Each of two people may have removed a group and left the other's, and neither meant to open the server to all.
		if len(after) == 0 && len(before) > 0 && edit.Shown != nil && len(edit.Saved) > 0 {
			const message = "Someone else has changed this server's groups, and your change would now open it to every member. " +
				"Nothing was saved."
			return event, &core.Error{Kind: core.Conflict, Message: message}
		}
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
