package decide

import (
	"fmt"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// Rules of Toolgate's own, as records name them. A policy's rules start with "/".
const (
	RuleMalformed = "malformed"
	RuleBusy      = "busy"
	RulePaused    = "paused"
	RuleUnknown   = "unknown_name"
	RuleStore     = "store_unavailable"
	ruleReadOnly  = "read_only"
	ruleLookalike = "lookalike_name"
)

type modeOf struct {
	what string
	mode models.Mode
}

func modes(s *snapshot.Snapshot, agent *snapshot.Agent, server *snapshot.Server) [3]modeOf {
	return [...]modeOf{{"team", s.Mode}, {"server", server.Mode}, {"agent", agent.Mode}}
}

// PauseReason is empty unless the team, the server or the agent is paused.
func PauseReason(s *snapshot.Snapshot, agent *snapshot.Agent, server *snapshot.Server) string {
	for _, each := range modes(s, agent, server) {
		if each.mode != models.Active && each.mode != models.ReadOnly {
			return fmt.Sprintf("This %s is paused in Toolgate, and all calls are denied until a person resumes it.", each.what)
		}
	}
	return ""
}

// BuiltInDenial applies the rules that no policy can lift. The rule is "" if none denies the call.
func BuiltInDenial(s *snapshot.Snapshot, agent *snapshot.Agent, server *snapshot.Server, call policy.Call) (rule, reason string) {
	if reason := PauseReason(s, agent, server); reason != "" {
		return RulePaused, reason
	}
	isTool := call.Kind == policy.KindTool
	if isTool && server.ByName[call.Name] == nil && server.ByNameKey[policy.NameKey(call.Name)] != nil {
		return ruleLookalike, "This name differs from a tool's only by case, spacing or Unicode form. Use the name exactly as it is listed."
	}
	// A name alone is no proof that an unreviewed tool only reads.
	mayChange := call.Kind == policy.KindMethod || (isTool && (call.Tool.Category != risk.Read || call.Tool.Unreviewed))
	for _, each := range modes(s, agent, server) {
		if each.mode == models.ReadOnly && mayChange {
			return ruleReadOnly, fmt.Sprintf("This %s is read-only in Toolgate, so only calls that read are allowed.", each.what)
		}
	}
	return "", ""
}
