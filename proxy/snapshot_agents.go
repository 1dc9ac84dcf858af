package proxy

import (
	"toolgate/models"
	"toolgate/proxy/policy"
)

type agent struct {
	models.Agent
	member policy.Member
}

func (s *snapshot) loadAgents(store *models.TeamStore) error {
	members, err := store.Members()
	if err != nil {
		return err
	}
	people := make(map[string]policy.Member, len(members))
	for _, member := range members {
		people[member.ID] = policy.Member{Email: member.Email, Groups: member.Groups}
	}
	agents, err := store.Agents()
	for _, stored := range agents {
		member, inTeam := people[stored.MemberID]
		if !inTeam && stored.MemberID != "" {
			continue
		}
		loaded := &agent{Agent: stored, member: member}
		s.agentsByID[stored.ID], s.agentsByHash[stored.TokenHash], s.agentsByHash[stored.PreviousHash] = loaded, loaded, loaded
	}
	delete(s.agentsByHash, "")
	return err
}
