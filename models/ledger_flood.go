package models

import (
	"sync"
	"time"

	"toolgate/proxy/policy"
)

// FloodRule is the rule of the record that a flood of refusals shares.
const FloodRule = "flood"

// refusalWeightBytes of arguments count as one more refusal, so that large
// refused calls fill the disk no faster than small ones.
const refusalWeightBytes = 1024

// floods counts each agent's recent refusals, on this replica. The count drains
// slowly, so that a flood which never ends still leaves few records.
type floods struct {
	mu     sync.Mutex
	minute int64
	agents map[string]*flood
}

type flood struct {
	weight int
	shared int64 // the seq of the record that the rest share
}

// note counts a refusal. Past the limit it returns the seq of the shared record,
// which is nextSeq if that record has yet to be written.
func (f *floods) note(r *Record, now time.Time, limit int, nextSeq int64) (flooding bool, shared int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.agents == nil {
		f.agents = map[string]*flood{}
	}
	if minute := now.Unix() / 60; minute > f.minute {
		drained := int(min(minute-f.minute, 60)) * (limit/60 + 1)
		for id, agent := range f.agents {
			agent.weight -= drained
			agent.shared = 0
			if agent.weight <= 0 {
				delete(f.agents, id)
			}
		}
		f.minute = minute
	}
	agent := f.agents[r.AgentID]
	if agent == nil {
		agent = new(flood)
		f.agents[r.AgentID] = agent
	}
	if agent.weight < limit {
		agent.weight += 1 + (len(r.Arguments)+len(r.Tool))/refusalWeightBytes
		return false, 0
	}
	if agent.shared == 0 {
		agent.shared = nextSeq
	}
	return true, agent.shared
}

// forgetRecords is for after a rollback, when a shared record may not exist.
func (f *floods) forgetRecords() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, agent := range f.agents {
		agent.shared = 0
	}
}

func floodRecord(r *Record) Record {
	return Record{TeamID: r.TeamID, Time: r.Time, AgentID: r.AgentID, Agent: r.Agent, Member: r.Member, Address: r.Address,
		Client: r.Client, Verdict: policy.Deny.String(), Rule: FloodRule, Outcome: Blocked,
		Reason: "This agent was refused so often that the rest of its refusals in this minute share this record."}
}
