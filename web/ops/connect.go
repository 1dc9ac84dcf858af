package ops

import (
	"context"

	"toolgate/models"
	"toolgate/proxy"
)

// OfferedTools gives the names that an agent is shown at a server's own URL, or
// at the hub for the slug "".
func (s *Service) OfferedTools(ctx context.Context, actor Actor, agent models.Agent, slug string) ([]string, error) {
	return s.proxy.OfferedTools(ctx, proxy.Offer{TeamID: actor.Team.ID, AgentID: agent.ID, Server: slug})
}
