package proxy

import (
	"context"
)

// Offer names one agent at one URL: a server's own, or the hub for the slug "".
type Offer struct{ TeamID, AgentID, Server string }

// OfferedTools returns the names of the tools that the agent is shown there.
func (p *Proxy) OfferedTools(ctx context.Context, offer Offer) (names []string, err error) {
	s, err := p.teams.get(offer.TeamID).current(ctx)
	if err != nil {
		return nil, err
	}
	agent := s.AgentsByID[offer.AgentID]
	if agent == nil {
		return nil, nil
	}
	for _, server := range s.ServersFor(agent) {
		if offer.Server != "" && offer.Server != server.Slug {
			continue
		}
		for _, tool := range s.VisibleTools(agent, server) {
			if offer.Server != "" {
				names = append(names, tool.Name)
			} else if tool.HubDefinition() != nil && !tool.SessionOnly {
				names = append(names, tool.HubName)
			}
		}
	}
	return names, nil
}
