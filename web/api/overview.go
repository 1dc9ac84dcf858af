package api

import (
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/audit"
)

func (a *api) overviewRoutes() {
	route(a, endpoint{
		Route:   "GET /overview",
		Summary: "Calls by verdict and by tool over a day, week or month, with latency and budgets.",
		Query:   []string{"over", "tz"},
	}, a.overview)
	route(a, endpoint{Route: "GET /team/keeping", Summary: "What records contain, and for how long."}, a.recordSettings)
	route(a, endpoint{Route: "PATCH /team/keeping", Summary: "Change what records contain, and for how long."}, a.setRecordSettings)
}

type budgetReply struct {
	Limit  string    `json:"limit"`
	Server string    `json:"server"`
	Tool   string    `json:"tool,omitempty"`
	Agent  string    `json:"agent,omitempty"`
	Member string    `json:"member,omitempty" jsonschema:"Set for a budget that one member's agents share."`
	Used   string    `json:"used"`
	Max    string    `json:"max"`
	Key    string    `json:"key" jsonschema:"As the audit log's filter budget, with since as from, it lists the calls that make up used."`
	Since  time.Time `json:"since"`
}

type overviewReply struct {
	models.Activity
	LatencyMedian float64       `json:"latency_p50_ms"`
	LatencySlow   float64       `json:"latency_p95_ms"`
	Budgets       []budgetReply `json:"budgets"`
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (a *api) overview(c call, _ none) (overviewReply, error) {
	zone, err := core.ParseZone(c.QueryParam("tz"))
	if err != nil {
		return overviewReply{}, err
	}
	activity, err := a.ops.Audit.ActivityIn(c.ctx, c.actor, zone, c.QueryParam("over"))
	if err != nil {
		return overviewReply{}, err
	}
	budgets, err := a.ops.Limits.BudgetUse(c.ctx, c.actor)
	if err != nil {
		return overviewReply{}, err
	}
	return overviewReply{
		Activity:      activity,
		LatencyMedian: millis(activity.Latency(50)),
		LatencySlow:   millis(activity.Latency(95)),
		Budgets:       mapSlice(budgets, budgetOf),
	}, nil
}

func budgetOf(use models.BudgetUse) budgetReply {
	return budgetReply{
		Limit:  use.Limit.String(),
		Server: use.Server,
		Tool:   use.Tool,
		Agent:  use.Agent,
		Member: use.Member,
		Used:   use.Used.String(),
		Max:    use.Limit.Max.String(),
		Key:    use.Key,
		Since:  use.Since.UTC(),
	}
}

type recordSettingsReply struct {
	Arguments     string     `json:"arguments"`
	RetentionDays int        `json:"retention_days" jsonschema:"The period that was last chosen; 0 means forever."`
	EffectiveFrom *time.Time `json:"effective_from" jsonschema:"When a shortened period takes, or took, effect."`
}

func recordSettingsOf(k models.RecordSettings) recordSettingsReply {
	return recordSettingsReply{map[bool]string{false: "full", true: "keys"}[k.KeysOnly], k.Chosen(), timeOf(k.ShorterFrom)}
}

func (a *api) recordSettings(c call, _ none) (recordSettingsReply, error) {
	return recordSettingsOf(c.actor.Team.Keeping), nil
}

func (a *api) setRecordSettings(c call, spec audit.RecordSettingsSpec) (recordSettingsReply, error) {
	settings, err := a.ops.Audit.SetRecordSettings(c.ctx, c.actor, spec)
	return recordSettingsOf(settings), err
}
