// Package replay judges a team's recorded calls again under a draft policy, and
// sums up what agents really used. It only reads, and knows nothing of roles or
// of how its results are shown.
package replay

import (
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// MaxRecords is how many of the newest records are read, unless a Target says otherwise.
const MaxRecords = 100_000

// maxJudgedRules bounds the records that are read times the conditions and limits that each goes through.
const maxJudgedRules = 5_000_000

// Target names the policy whose calls are wanted.
type Target struct {
	// ServerID is "" for the baseline, which governs every call.
	ServerID string
	// PolicyID is ignored for the baseline.
	PolicyID   string
	MaxRecords int
}

// Effect is how a call would fare differently under the draft than under the version in force.
type Effect string

// The effects.
const (
	Denied     Effect = "denied"     // it ran, and would be denied
	Held       Effect = "held"       // it ran unasked, and would need approval
	Unknown    Effect = "unknown"    // the answer depends on what the record lacks
	Allowed    Effect = "allowed"    // it was denied, and would run
	Unasked    Effect = "unasked"    // it needed approval, and would run without
	Approvable Effect = "approvable" // it was denied, and could be approved
	Refused    Effect = "refused"    // it asked in vain for approval, and would be denied outright
	Flagged    Effect = "observed"   // it would run only because of observe mode
)

// Effects lists the effects, the most pressing first.
func Effects() []Effect {
	return []Effect{Denied, Held, Unknown, Allowed, Unasked, Approvable, Refused, Flagged}
}

// Group is the calls that share an effect, newest first.
type Group struct {
	Effect  Effect `json:"effect"`
	Count   int    `json:"count"`
	Already int    `json:"already" jsonschema:"Always 0: a call that the version in force treats the same way is not listed."`
	// RecordedOtherwise counts the calls whose record has another verdict than the version in force gives them.
	RecordedOtherwise int                  `json:"recorded_otherwise"`
	Calls             []models.ChangedCall `json:"calls"`
}

// Scope says which calls a result covers.
type Scope struct {
	Calls int       `json:"calls"`
	Since time.Time `json:"since,omitzero"`
	// Partial says that older records were left out.
	Partial bool `json:"partial"`
	// Unassigned says that nobody has this named policy yet, so all the server's calls are used.
	Unassigned bool `json:"unassigned"`
}

func (s *Scope) count(call *models.PastCall) {
	s.Calls++
	if s.Since.IsZero() {
		s.Since = call.Time.Time()
	}
}

// Result is what a draft would have done.
type Result struct {
	Scope
	Unchanged int     `json:"unchanged"`
	Groups    []Group `json:"groups"`
}

// Run replays the calls that a policy governs under the version in force and under the draft,
// with today's tools, groups and assignments, and with counters that start empty.
func Run(store *models.TeamStore, target Target, draft *policy.Policy) (Result, error) {
	team, err := loadTeam(store, target)
	if err != nil {
		return Result{}, err
	}
	// A named counter and the data flow guard also depend on calls to other servers.
	everyServer := slices.ContainsFunc([]*policy.Policy{draft, team.baseline, team.policies[target.PolicyID]},
		func(p *policy.Policy) bool { return p.NamesCounters() || p.WatchesFlow() })
	if target.MaxRecords == 0 {
		target.MaxRecords = team.affordableRecords(draft)
	}
	calls, err := openHistory(store, target, everyServer)
	if err != nil {
		return Result{}, err
	}
	result := Result{Scope: Scope{Partial: calls.span.After > 0, Unassigned: team.unassigned}, Groups: []Group{}}
	changes := map[Effect][]models.ChangedCall{}
	otherwise := map[Effect]int{}
	drafted := newLedger()
	published := newLedger()
	err = calls.each(func(past *models.PastCall) error {
		from, call, err := team.resolve(past)
		if err != nil || from == nil {
			return err
		}
		before := published.judge(from.rules, call, past, from.unattended)
		rules := from.with(draft, target)
		after := drafted.judge(rules, call, past, from.unattended)
		if !from.underTarget {
			return nil
		}
		result.count(past)
		if before.Unknown && after.Unknown && rules.TreatAlike(from.rules, call) {
			return nil
		}
		if before.Unknown && past.Time >= from.since {
			before = judgment{Verdict: OriginalVerdict(past)} // the version in force made this record
		}
		if effect := after.effect(before, past); effect != "" {
			changes[effect] = append(changes[effect], models.ChangedCall{Seq: past.Seq, Time: call.Now, Agent: past.Agent,
				Server: from.server.slug, Tool: past.Tool, Rule: after.Rule, Line: after.Line,
				Baseline: after.Baseline, Reason: after.Reason, Category: after.Category, Evidence: after.Evidence})
			if !before.Unknown && before.Verdict != OriginalVerdict(past) {
				otherwise[effect]++
			}
		}
		return nil
	})
	result.Unchanged = result.Calls
	for _, effect := range Effects() {
		if changed := changes[effect]; len(changed) > 0 {
			slices.Reverse(changed)
			group := Group{Effect: effect, Count: len(changed), RecordedOtherwise: otherwise[effect], Calls: changed}
			result.Groups = append(result.Groups, group)
			result.Unchanged -= len(changed)
		}
	}
	return result, err
}

// affordableRecords is less than MaxRecords only where a call goes through very many rules.
func (t *team) affordableRecords(draft *policy.Policy) int {
	most := draft.RulesPerCall()
	for _, p := range t.policies {
		most = max(most, p.RulesPerCall())
	}
	return min(MaxRecords, maxJudgedRules/max(1, most))
}
