package proxy

import (
	"fmt"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/secrets"
	"toolgate/proxy/wire"
)

// Rules of Toolgate's own, as records name them. A policy's rules start with "/".
const (
	// RuleMalformed marks a message that was refused unread. Its record holds the
	// message in place of arguments.
	RuleMalformed = "malformed"
	ruleBusy      = "busy"
	rulePaused    = "paused"
	ruleReadOnly  = "read_only"
	ruleLookalike = "lookalike_name"
	ruleUnknown   = "unknown_name"
	ruleStore     = "store_unavailable"
)

// call is something that needs a verdict, named as its server names it.
type call struct {
	server string // the slug
	kind   policy.Kind
	name   string
	// hubName is what the client asked the hub for, when it asked for a tool.
	hubName string
}

// callsOf lists what in a relayed request needs a verdict. Plumbing needs none.
func callsOf(request *wire.Request, slug string) (calls []call) {
	switch request.Method {
	case wire.CallTool:
		return []call{{server: slug, kind: policy.KindTool, name: request.Name}}
	case wire.GetPrompt:
		return []call{{server: slug, kind: policy.KindPrompt, name: request.Name}}
	case wire.ReadResource, wire.Subscribe:
		return []call{{server: slug, kind: policy.KindResource, name: request.Name}}
	case wire.Listen:
		for _, uri := range request.Resources {
			calls = append(calls, call{server: slug, kind: policy.KindResource, name: uri})
		}
		return calls
	}
	if request.Known || request.Method == "" {
		return nil
	}
	return []call{{server: slug, kind: policy.KindMethod, name: request.Method}}
}

// arguments returns what is recorded, and approved, as the call's arguments.
func (v *visit) arguments() wire.Value {
	if !v.request.Known {
		return v.request.Envelope.Get("params")
	}
	return v.request.Arguments
}

// newEntry starts the ledger entry of this visit, as a denial.
func (v *visit) newEntry(target *server, name string, arguments []byte) *models.Entry {
	record := models.Record{TeamID: v.team.id, AgentID: v.agent.ID, Agent: v.agent.Name, Member: v.agent.member.Email,
		Address: v.address, Client: v.client, Session: v.session.ID, RequestID: wire.IDKey(v.request.ID),
		Method: v.request.Method, Tool: name}
	if target != nil {
		record.ServerID = target.ID
		record.Server = target.Slug
	}
	if target == nil || target.byName[name] == nil {
		record.Tool, _ = secrets.MaskText(models.Storable(name, 8192)) // a URI can hold a password
	}
	record.KeepArguments(arguments, v.proxy.Limits.ArgumentBytes, v.snapshot.KeysOnly)
	return &models.Entry{Record: record, Verdict: policy.Deny, ConfigVersion: v.snapshot.ConfigVersion, KeysOnly: v.snapshot.KeysOnly}
}

// refusalEntry is the entry of a request that no policy gets to see.
func (v *visit) refusalEntry(target *server, name, rule, reason string, arguments []byte) *models.Entry {
	entry := v.newEntry(target, name, arguments)
	entry.Record.Rule = rule
	entry.Record.Reason = reason
	return entry
}

// decide judges a call by the visit's snapshot. It reads no database.
func (v *visit) decide(target *server, c call, heldOn string) *models.Entry {
	entry := v.newEntry(target, c.name, v.arguments())
	record := &entry.Record
	question := policy.Call{Kind: c.kind, Name: c.name, Args: v.request.Arguments,
		Agent: v.agent.Name, Member: v.agent.member, Now: v.proxy.Store.Now()}
	var fingerprint string
	if known := target.byName[c.name]; c.kind == policy.KindTool && known != nil {
		question.Tool = known.Tool
		fingerprint = known.fingerprint
	} else if c.kind == policy.KindTool {
		question.Tool = policy.ToolNamed(c.name, "")
		question.Tool.Unreviewed = true
	}
	record.Category = question.Tool.Category
	record.Rule, record.Reason = v.ownDenial(target, question)
	if record.Rule != "" {
		return entry
	}

	rules, versions := v.snapshot.rulesFor(v.agent, target)
	decision := rules.Decide(question)
	entry.Verdict = decision.Verdict
	entry.Charges = decision.Charges
	entry.Policies = versions
	entry.Quota = v.snapshot.quota(v.proxy.Plans, question.Now)
	record.Rule = decision.Rule
	record.RuleLine = decision.Line
	record.Reason = decision.Reason
	record.ReasonValuesAt = decision.ReasonValuesAt
	versions.Blame(record, decision.Baseline)
	if seen := decision.Observed; seen != nil {
		record.Observed = seen.Verdict.String()
		if decision.Verdict == policy.Allow {
			record.Rule = seen.Rule
			record.RuleLine = seen.Line
			record.Reason = seen.Reason
			record.ReasonValuesAt = seen.ReasonValuesAt
			versions.Blame(record, seen.Baseline)
		}
	}
	if entry.Verdict == policy.RequireApproval && v.agent.Unattended {
		entry.Verdict = policy.Deny
		record.Reason = "This call needs a person's approval, and this agent is set to run unattended."
	}
	if entry.Verdict != policy.Deny && v.request.Continues() {
		entry.Continuation = v.continuationName(target, c.name, v.request.Params)
	}
	if v.snapshot.watchesFlow {
		entry.Flow = models.FlowCheck{
			Role:       question.Tool.FlowRole(),
			Guards:     rules.FlowGuards(question.Tool),
			Unattended: v.agent.Unattended,
		}
	}
	if entry.Verdict == policy.RequireApproval || (entry.Verdict == policy.Allow && len(entry.Flow.Guards) > 0) {
		grantKey := models.Digest(append([]string{v.agent.ID, target.ID, v.request.Method, c.name, fingerprint}, decision.Approvers...)...)
		entry.Ask = &models.Ask{GrantKey: grantKey, CallKey: models.Digest(grantKey, v.canonicalArguments()),
			Arguments: v.arguments(), Approvers: decision.Approvers, HeldOn: heldOn}
	}
	return entry
}

type modeSwitch struct {
	what string
	mode models.Mode
}

func (v *visit) switches(target *server) [3]modeSwitch {
	return [...]modeSwitch{{"team", v.snapshot.Mode}, {"server", target.Mode}, {"agent", v.agent.Mode}}
}

// pauseReason is empty unless something between the agent and the server is paused.
func (v *visit) pauseReason(target *server) string {
	for _, s := range v.switches(target) {
		if s.mode != models.Active && s.mode != models.ReadOnly {
			return fmt.Sprintf("This %s is paused in Toolgate, and no call passes until a person resumes it.", s.what)
		}
	}
	return ""
}

// ownDenial applies the rules that no policy can lift.
func (v *visit) ownDenial(target *server, question policy.Call) (rule, reason string) {
	if reason := v.pauseReason(target); reason != "" {
		return rulePaused, reason
	}
	isTool := question.Kind == policy.KindTool
	if isTool && target.byName[question.Name] == nil {
		if twin := target.byNameKey[policy.NameKey(question.Name)]; twin != nil {
			return ruleLookalike, "This name differs from a tool's only by case, spacing or Unicode form. " +
				"Use the name exactly as it is listed."
		}
	}
	// A name alone is no proof that an unreviewed tool only reads.
	mayChange := question.Kind == policy.KindMethod || (isTool && (question.Tool.Category != risk.Read || question.Tool.Unreviewed))
	for _, s := range v.switches(target) {
		if s.mode == models.ReadOnly && mayChange {
			return ruleReadOnly, fmt.Sprintf("This %s is read-only in Toolgate, so only tools that read can be called.", s.what)
		}
	}
	return "", ""
}

func (v *visit) canonicalArguments() string {
	if v.arguments() == nil {
		return "{}"
	}
	canonical, err := wire.Canonical(v.arguments())
	if err != nil {
		return string(v.arguments()) // binds the exact bytes, which is stricter
	}
	return string(canonical)
}

// continuationName binds this call to the requestState in holder, or to its absence.
func (v *visit) continuationName(target *server, name string, holder wire.Object) string {
	state := "absent"
	if holder.Has("requestState") {
		state = "given " + models.Fingerprint(holder.Get("requestState"))
	}
	return models.Digest(v.agent.ID, target.ID, v.request.Method, name, v.canonicalArguments(), state)
}
