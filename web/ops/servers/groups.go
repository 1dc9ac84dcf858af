package servers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// SetServerGroups keeps a server for the agents of some groups' members, or opens it to all for none.
func (s *Service) SetServerGroups(ctx context.Context, actor core.Actor, slug string, groups []string) error {
	return core.ChangeServer(
		ctx,
		s.store,
		actor,
		models.ManageTeam,
		slug,
		func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
			clean, err := core.CleanGroups(groups)
			kept, keptErr := tx.ServerGroups()
			if err := cmp.Or(err, keptErr); err != nil || slices.Equal(clean, kept[server.ID]) {
				return event, err
			}
			describe := func(groups []string) string { return cmp.Or(strings.Join(groups, ", "), "every member") }
			return models.AdminEvent{
					Action:  "server.groups",
					Subject: server.Slug,
					Before:  describe(kept[server.ID]),
					After:   describe(clean),
				},
				tx.SetServerGroups(
					server.ID,
					clean,
				)
		},
	)
}

// UsableServers lists the servers that the actor's own agents can be given. Roles
// that oversee the team see more than these.
func (s *Service) UsableServers(ctx context.Context, actor core.Actor) ([]models.Server, error) {
	store := s.store.Team(ctx, actor.Team.ID)
	kept, err := store.ServerGroups()
	if err != nil {
		return nil, err
	}
	return store.Hide(kept.ClosedTo(actor.Member.Groups)).Servers()
}
