package snapshot

import (
	"fmt"
	"maps"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// roster is what a snapshot's agents are built from. The next snapshot reuses the parts that have not changed.
type roster struct {
	// stored holds every agent that is not revoked, by id.
	stored map[string]*models.Agent
	// callers holds the members who may make calls, by id.
	callers      map[string]models.Member
	serverGroups models.ServerGroups
}

// loadAgents reads only the agents that have changed since previous.
func loadAgents(s *Snapshot, store *models.TeamStore, previous *Snapshot) (err error) {
	s.roster = previous.roster
	s.Approvers = previous.Approvers
	first := previous.ID == ""
	otherMembers := first || s.MembersVersion != previous.MembersVersion
	if otherMembers {
		if err := loadMembers(s, store); err != nil {
			return fmt.Errorf("loading members: %w", err)
		}
	}
	var changed []models.Agent
	if first {
		changed, err = store.Agents()
	} else if s.AgentsVersion != previous.AgentsVersion {
		changed, err = store.AgentsChangedSince(previous.AgentsVersion)
	}
	if err != nil {
		return err
	}
	s.roster.update(changed)
	sameServers := slices.EqualFunc(s.Governed(), previous.Governed(), func(a, b *Server) bool { return a.ID == b.ID })
	if otherMembers || !sameServers {
		s.AgentsByID = map[string]*Agent{}
		s.AgentsByHash = map[string]*Agent{}
		for _, stored := range s.roster.stored {
			s.addAgent(stored)
		}
		return nil
	}
	s.AgentsByID = previous.AgentsByID
	s.AgentsByHash = previous.AgentsByHash
	s.replaceAgents(changed)
	return nil
}

func loadMembers(s *Snapshot, store *models.TeamStore) error {
	members, err := store.Members()
	if err != nil {
		return err
	}
	s.Approvers = nil
	s.roster.callers = make(map[string]models.Member, len(members))
	for _, member := range members {
		if member.Can(models.OwnAgents) {
			s.roster.callers[member.ID] = member
		}
		if member.Can(models.Approve) {
			s.Approvers = append(s.Approvers, member)
		}
	}
	s.roster.serverGroups, err = store.ServerGroups()
	return err
}

func (r *roster) update(changed []models.Agent) {
	if len(changed) == 0 {
		return
	}
	r.stored = maps.Clone(r.stored)
	if r.stored == nil {
		r.stored = map[string]*models.Agent{}
	}
	for _, agent := range changed {
		delete(r.stored, agent.ID)
		if agent.Revoked == 0 {
			r.stored[agent.ID] = &agent
		}
	}
}

// replaceAgents copies the maps, which an earlier snapshot shares.
func (s *Snapshot) replaceAgents(changed []models.Agent) {
	if len(changed) == 0 {
		return
	}
	s.AgentsByID = maps.Clone(s.AgentsByID)
	s.AgentsByHash = maps.Clone(s.AgentsByHash)
	for _, agent := range changed {
		if old := s.AgentsByID[agent.ID]; old != nil {
			delete(s.AgentsByID, old.ID)
			delete(s.AgentsByHash, old.TokenHash)
			delete(s.AgentsByHash, old.PreviousHash)
		}
		if agent.Revoked == 0 {
			s.addAgent(&agent)
		}
	}
}

// addAgent leaves out one whose member may not make calls, and narrows any
// other to the servers that its member's groups may use.
func (s *Snapshot) addAgent(stored *models.Agent) {
	agent := &Agent{Agent: *stored}
	if stored.MemberID != "" {
		member, mayCall := s.roster.callers[stored.MemberID]
		if !mayCall {
			return
		}
		agent.Member = policy.Member{Email: member.Email, Groups: member.Groups, ID: member.ID}
		agent.exclude(s.roster.serverGroups.ClosedTo(member.Groups), s.Governed())
		agent.MayReview = member.Can(models.EditPolicies)
	}
	s.AgentsByID[stored.ID] = agent
	for _, hash := range []string{stored.TokenHash, stored.PreviousHash} {
		if hash != "" {
			s.AgentsByHash[hash] = agent
		}
	}
}

// exclude takes some servers away from those that the agent may use.
func (a *Agent) exclude(serverIDs []string, all []*Server) {
	if len(serverIDs) == 0 {
		return
	}
	var allowed []string
	for _, server := range all {
		if a.MayUse(server.ID) && !slices.Contains(serverIDs, server.ID) {
			allowed = append(allowed, server.ID)
		}
	}
	a.AllServers = false
	a.ServerIDs = allowed
}
