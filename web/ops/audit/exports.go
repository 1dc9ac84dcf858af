package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
	"toolgate/web/ops/proof"
)

// Export is a download that has been allowed but not yet written.
type Export struct {
	FileName, ContentType string
	Write                 func(io.Writer) error
}

const csvType = "text/csv; charset=utf-8"

func (s *Service) openLog(ctx context.Context, actor core.Actor, chain models.Chain) (proof.Log, error) {
	permission := models.SeeAllCalls
	if chain == models.AdminChain {
		permission = models.ManageTeam
	}
	if err := actor.Require(permission); err != nil {
		return proof.Log{}, err
	}
	return proof.Open(ctx, s.store, actor.Team.ID, chain), nil
}

func (s *Service) exportName(actor core.Actor, what, extension string) string {
	return fmt.Sprintf("%s-%s-%s.%s", actor.Team.Slug, what, s.store.Now().UTC().Format("20060102-1504"), extension)
}

// ExportLog prepares a chain as JSON Lines or CSV, and notes that in the admin log. The filter applies only to calls.
func (s *Service) ExportLog(
	ctx context.Context,
	actor core.Actor,
	chain models.Chain,
	format string,
	filter models.RecordFilter,
) (Export, error) {
	if chain == models.AdminChain {
		return s.exportAdminLog(ctx, actor, format, models.AdminFilter{})
	}
	log, err := s.openLog(ctx, actor, chain)
	if err != nil {
		return Export{}, err
	}
	export, err := s.prepareLog(actor, log, chain, format, filter)
	if err != nil {
		return Export{}, err
	}
	return export, s.noteExport(ctx, actor, "audit.export", export, describeRecordFilter(filter))
}

// ExportMatching is ExportLog for the format and the filter that a query names.
func (s *Service) ExportMatching(ctx context.Context, actor core.Actor, chain models.Chain, query url.Values) (Export, error) {
	if chain == models.AdminChain {
		filter, err := s.AdminFilterOf(query)
		if err != nil {
			return Export{}, err
		}
		return s.exportAdminLog(ctx, actor, query.Get("format"), filter)
	}
	filter, err := s.RecordFilterOf(ctx, actor, query)
	if err != nil {
		return Export{}, err
	}
	return s.ExportLog(ctx, actor, chain, query.Get("format"), filter)
}

func (s *Service) exportAdminLog(ctx context.Context, actor core.Actor, format string, filter models.AdminFilter) (Export, error) {
	log, err := s.openLog(ctx, actor, models.AdminChain)
	if err != nil {
		return Export{}, err
	}
	export, err := s.prepareLog(actor, log.OnlyEvents(filter), models.AdminChain, format, models.RecordFilter{})
	if err != nil {
		return Export{}, err
	}
	return export, s.noteExport(ctx, actor, "admin_log.export", export, describeAdminFilter(filter))
}

func (s *Service) prepareLog(actor core.Actor, log proof.Log, chain models.Chain, format string, only models.RecordFilter) (Export, error) {
	if err := actor.Require(models.SeeArguments); err != nil {
		return Export{}, err
	}
	switch format {
	case "", "jsonl":
		write := func(w io.Writer) error { return log.WriteJSONLines(w, only) }
		return Export{FileName: s.exportName(actor, string(chain), "jsonl"), ContentType: "application/x-ndjson", Write: write}, nil
	case "csv":
		write := func(w io.Writer) error { return log.WriteCSV(w, only) }
		return Export{FileName: s.exportName(actor, string(chain), "csv"), ContentType: csvType, Write: write}, nil
	}
	return Export{}, core.Invalidf("format", "The format must be jsonl or csv.")
}

// CheckChain verifies up to so many more of a stored chain's records.
func (s *Service) CheckChain(
	ctx context.Context,
	actor core.Actor,
	chain models.Chain,
	from proof.Progress,
	records int64,
) (proof.Progress, error) {
	log, err := s.openLog(ctx, actor, chain)
	if err != nil {
		return from, err
	}
	return log.Check(from, records)
}

// CheckpointKey returns the public key that exports are verified with.
func (s *Service) CheckpointKey() string { return proof.PublicKey(s.store.Keys()) }

// ExportAccess prepares one sheet of who can call what, and notes that in the admin log.
func (s *Service) ExportAccess(ctx context.Context, actor core.Actor) (Export, error) {
	if err := actor.Require(models.SeeAllCalls); err != nil {
		return Export{}, err
	}
	write := func(w io.Writer) error { return s.writeAccess(ctx, w, actor.Team.ID) }
	export := Export{FileName: s.exportName(actor, "access", "csv"), ContentType: csvType, Write: write}
	return export, s.noteExport(ctx, actor, "access.export", export, "")
}

func (s *Service) writeAccess(ctx context.Context, w io.Writer, teamID string) error {
	sheet, err := proof.NewSheet(w, "agent", "agent_id", "member", "groups", "agent_expires", "server", "tool", "category", "risk",
		"access", "rule", "policy_id", "policy_version", "conditions", "limits")
	if err != nil {
		return fmt.Errorf("write headings: %w", err)
	}
	err = s.gateway.EachAccess(ctx, teamID, func(access proxy.Access) error { return sheet.Row(accessRow(access)...) })
	if err != nil {
		return fmt.Errorf("export access: %w", err)
	}
	return sheet.Close()
}

func accessRow(a proxy.Access) []string {
	standing := a.Standing
	verdict := standing.Verdict.String()
	rule := standing.Rule
	if len(standing.ByCall) > 0 {
		verdict = "by call: " + standing.DescribeByCall()
	}
	switch {
	case a.Stopped != "":
		verdict = policy.Deny.String()
		rule = a.Stopped
	case standing.Hidden:
		verdict = "hidden"
	case standing.Held:
		verdict = "held for review"
	case a.Observing && !standing.Baseline && (standing.Verdict != policy.Allow || len(standing.ByCall) > 0):
		verdict = "allow (observe mode; would be " + verdict + ")"
	case a.Agent.Unattended && len(standing.ByCall) > 0:
		verdict += " (unattended, so approval means deny)"
	case a.Agent.Unattended && standing.Verdict == policy.RequireApproval:
		verdict = "deny (unattended)"
	}
	var source models.Record
	a.Policies.Attribute(&source, standing.Baseline)
	var conditions, limits []string
	for _, condition := range standing.Conditions {
		conditions = append(conditions, condition.Verdict.String()+" if "+condition.If)
	}
	for _, limit := range standing.Limits {
		limits = append(limits, limit.String())
	}
	var expires string
	if a.Agent.Expires != 0 {
		expires = a.Agent.Expires.Time().Format("2006-01-02T15:04:05Z")
	}
	return []string{
		a.Agent.Name,
		a.Agent.ID,
		cmp.Or(a.Member.Email, "the team"),
		strings.Join(a.Member.Groups, ", "),
		expires,
		a.Server.Slug,
		a.Tool.Name,
		string(a.Tool.Category),
		string(a.Tool.Risk),
		verdict,
		rule,
		source.PolicyID,
		fmt.Sprint(source.PolicyVersion),
		strings.Join(conditions, " | "),
		strings.Join(limits, " | "),
	}
}
