package models

import (
	"slices"
	"time"

	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// Holders are the agents, by id, and the groups that have a named policy.
type Holders struct {
	Agents []string `json:"agents"`
	Groups []string `json:"groups"`
}

// Without returns the holders that are not among the others.
func (h Holders) Without(others Holders) Holders {
	without := func(these, those []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(name string) bool { return slices.Contains(those, name) })
	}
	return Holders{Agents: without(h.Agents, others.Agents), Groups: without(h.Groups, others.Groups)}
}

// ListedPolicy is a policy as lists show it.
type ListedPolicy struct {
	PolicySummary
	Server Server
	Holders
	// AgentNames are those of the Agents that the actor may see.
	AgentNames []string
	// Drafted says that the actor has unpublished changes.
	Drafted bool
	// Observing says that the published version enforces nothing. Only the dashboard's list sets it.
	Observing bool
}

// ToolStanding is a tool with what a draft makes of it.
type ToolStanding struct {
	Tool     Tool
	Server   string
	Standing policy.Standing
	// Was is the Word of its standing under the version in force.
	Was string
}

// ToolChange is how a draft changes what applies to one tool.
type ToolChange struct {
	ID       string        `json:"id"`
	Server   string        `json:"server"`
	Policy   string        `json:"policy"`
	Tool     string        `json:"tool"`
	Category risk.Category `json:"category"`
	Before   string        `json:"before" jsonschema:"allow, require_approval, deny, hidden or held."`
	After    string        `json:"after"`
	// Added and Removed word the conditions and limits that differ.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Looser  bool     `json:"looser" jsonschema:"Whether the verdict, approvers, conditions or limits let more through."`
	// These say that Before or After is only the verdict for the tool's own category, and that other calls get another.
	BeforeByCall bool `json:"before_by_call,omitzero"`
	AfterByCall  bool `json:"after_by_call,omitzero"`
}

// ChangedCall is a recorded call that would be decided differently under a draft.
type ChangedCall struct {
	Seq      int64     `json:"seq"`
	Time     time.Time `json:"time"`
	Agent    string    `json:"agent"`
	Server   string    `json:"server"`
	Tool     string    `json:"tool"`
	Rule     string    `json:"rule"`
	Line     int       `json:"line"`
	Baseline bool      `json:"baseline"`
	Reason   string    `json:"reason"`
	// Category is the call's under the draft, and Evidence says why if its arguments gave it that.
	Category risk.Category `json:"category,omitempty"`
	Evidence string        `json:"evidence,omitempty"`
	// Already is always false, since a call that the published version treats the same way is not listed.
	Already bool `json:"already"`
}
