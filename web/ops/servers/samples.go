package servers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/sample"
	"toolgate/web/internal/core"
)

// AddSample registers the sample shop, or returns it if the team has it already.
func (s *Service) AddSample(ctx context.Context, actor core.Actor) (models.Server, error) {
	return s.addSample(ctx, actor, "Sample shop", sample.URL)
}

// AddSampleInbox is AddSample for the shop's mailbox, which the demo uses.
func (s *Service) AddSampleInbox(ctx context.Context, actor core.Actor) (models.Server, error) {
	return s.addSample(ctx, actor, "Sample inbox", sample.InboxURL)
}

func (s *Service) addSample(ctx context.Context, actor core.Actor, name, url string) (models.Server, error) {
	if err := actor.Require(models.ManageServers); err != nil {
		return models.Server{}, err
	}
	servers, err := s.Servers(ctx, actor)
	if err != nil {
		return models.Server{}, err
	}
	for _, server := range servers {
		if server.Transport != models.Sample {
			continue
		}
		stored, err := s.store.Endpoint(server)
		if err != nil {
			return models.Server{}, fmt.Errorf("read the sample's address: %w", err)
		}
		if stored.URL == url {
			return server, nil
		}
	}
	if slices.ContainsFunc(servers, func(server models.Server) bool { return strings.EqualFold(server.Name, name) }) {
		name += " (built in)"
	}
	endpoint := models.Endpoint{URL: url}
	found, err := s.discovery.Discover(ctx, actor.Team.ID, models.Sample, endpoint)
	if err != nil {
		return models.Server{}, fmt.Errorf("discover the sample: %w", err)
	}
	return s.register(ctx, actor, models.Server{Name: name}, probeResult{endpoint: endpoint, found: found}, nil)
}
