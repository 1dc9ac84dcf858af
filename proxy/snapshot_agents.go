package proxy

import (
	"errors"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
)

type agent struct {
	models.Agent
	member policy.Member
}

// loadAgents leaves out those whose member may not make calls, and narrows the
// others to the servers that their member's groups get.
func (s *snapshot) loadAgents(store *models.TeamStore) error {
	members, membersErr := store.Members()
	agents, agentsErr := store.Agents()
	servers, serversErr := store.Servers()
	kept, keptErr := store.ServerGroups()
	callers := make(map[string]models.Member, len(members))
	for _, member := range members {
		if member.Can(models.OwnAgents) {
			callers[member.ID] = member
		}
	}
	for _, stored := range agents {
		loaded := &agent{Agent: stored}
		if stored.MemberID != "" {
			member, mayCall := callers[stored.MemberID]
			if !mayCall {
				continue
			}
			loaded.member = policy.Member{Email: member.Email, Groups: member.Groups}
			loaded.shutOut(kept.ClosedTo(member.Groups), servers)
		}
		s.agentsByID[stored.ID] = loaded
		s.agentsByHash[stored.TokenHash] = loaded
		s.agentsByHash[stored.PreviousHash] = loaded
	}
	delete(s.agentsByHash, "")
	return errors.Join(membersErr, agentsErr, serversErr, keptErr)
}

// shutOut takes the closed servers away from those that the agent may use.
func (a *agent) shutOut(closed []string, servers []models.Server) {
	if len(closed) == 0 {
		return
	}
	var open []string
	for _, server := range servers {
		if a.MayUse(server.ID) && !slices.Contains(closed, server.ID) {
			open = append(open, server.ID)
		}
	}
	a.AllServers = false
	a.ServerIDs = open
}
