package members

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Groups lists, by name, every group that a member, a server or a named policy mentions.
func (s *Service) Groups(ctx context.Context, actor core.Actor) ([]models.Group, error) {
	store := core.Read(ctx, s.store, actor)
	members, err := store.Members()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	serverGroups, err := store.ServerGroups()
	if err != nil {
		return nil, fmt.Errorf("list server groups: %w", err)
	}
	policies, err := s.policies.Policies(ctx, actor)
	if err != nil {
		return nil, err
	}
	servers, err := store.Servers()
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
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
	for _, server := range servers {
		for _, name := range serverGroups[server.ID] {
			group(name).Servers = append(group(name).Servers, server.Slug)
		}
	}
	var groups []models.Group
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, *byName[name])
	}
	return groups, nil
}
