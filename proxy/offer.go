package proxy

import (
	"context"

	"toolgate/proxy/wire"
)

// Offer names one agent at one URL: a server's own, or the hub for the slug "".
type Offer struct{ TeamID, AgentID, Server string }

// OfferedTools returns the names of the tools that the agent is shown there.
func (p *Proxy) OfferedTools(ctx context.Context, offer Offer) (names []string, err error) {
	s, err := p.current(ctx, p.team(offer.TeamID))
	if err != nil || s.agentsByID[offer.AgentID] == nil {
		return nil, err
	}
	caller := s.agentsByID[offer.AgentID]
	for _, target := range s.servers {
		if !caller.MayUse(target.ID) || (offer.Server != "" && offer.Server != target.Slug) {
			continue
		}
		for _, listed := range s.listed(caller, target) {
			if offer.Server != "" {
				names = append(names, listed.Name)
			} else if !NeedsTasks(wire.AsObject(listed.definition)) {
				names = append(names, listed.hubName)
			}
		}
	}
	return names, nil
}
