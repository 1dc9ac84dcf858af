package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"toolgate/models"
)

const maxGroups = 50

// Groups lists, by name, every group that a member, a server or a named policy mentions.
func (s *Service) Groups(ctx context.Context, actor Actor) ([]models.Group, error) {
	store := s.read(ctx, actor)
	members, membersErr := store.Members()
	kept, keptErr := store.ServerGroups()
	policies, policiesErr := s.Policies(ctx, actor)
	byName := map[string]*models.Group{}
	group := func(name string) *models.Group {
		if byName[name] == nil {
			byName[name] = &models.Group{Name: name, Policies: map[string]string{}}
		}
		return byName[name]
	}
	for _, member := range members {
		for _, name := range member.Groups {
			group(name).Members = append(group(name).Members, member.Email)
		}
	}
	for _, listed := range policies {
		for _, name := range listed.Groups {
			group(name).Policies[listed.Server.Slug] = listed.Name
		}
	}
	servers, serversErr := store.Servers()
	for _, server := range servers {
		for _, name := range kept[server.ID] {
			group(name).Servers = append(group(name).Servers, server.Slug)
		}
	}
	var groups []models.Group
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, *byName[name])
	}
	return groups, cmp.Or(membersErr, keptErr, policiesErr, serversErr)
}

// approvingGroups lists the groups in which someone may approve. It is never nil.
func approvingGroups(members []models.Member) []string {
	groups := []string{}
	for _, member := range members {
		if member.Can(models.Approve) {
			groups = append(groups, member.Groups...)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// SetServerGroups keeps a server for the agents of some groups' members, or opens it to all for none.
func (s *Service) SetServerGroups(ctx context.Context, actor Actor, slug string, groups []string) error {
	return s.changeServer(ctx, actor, models.ManageTeam, slug, func(tx *models.TeamTx, server models.Server) (event models.AdminEvent, err error) {
		clean, err := cleanGroups(groups)
		kept, keptErr := tx.ServerGroups()
		if err := cmp.Or(err, keptErr); err != nil || slices.Equal(clean, kept[server.ID]) {
			return event, err
		}
		describe := func(groups []string) string { return cmp.Or(strings.Join(groups, ", "), "every member") }
		return models.AdminEvent{Action: "server.groups", Subject: server.Slug, Before: describe(kept[server.ID]), After: describe(clean)},
			tx.SetServerGroups(server.ID, clean)
	})
}

// UsableServers lists the servers that the actor's own agents can be given. Roles
// that oversee the team see more than these.
func (s *Service) UsableServers(ctx context.Context, actor Actor) ([]models.Server, error) {
	store := s.store.Team(ctx, actor.Team.ID)
	kept, err := store.ServerGroups()
	if err != nil {
		return nil, err
	}
	return store.Hide(kept.ClosedTo(actor.Member.Groups)).Servers()
}

// mayCall says why the proxy would not let the actor's own agents through to a server.
func (s *Service) mayCall(ctx context.Context, actor Actor, server models.Server) error {
	kept, err := s.read(ctx, actor).ServerGroups()
	if slices.Contains(kept.ClosedTo(actor.Member.Groups), server.ID) {
		return &Error{Kind: Forbidden, Message: server.Name + " is kept for the members of " + strings.Join(kept[server.ID], ", ") + ". An admin sets groups in the team's settings."}
	}
	return err
}
