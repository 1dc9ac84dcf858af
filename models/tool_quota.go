package models

import (
	"cmp"
	"errors"
	"fmt"

	"gorm.io/gorm"
)

const (
	defaultTeamToolBytes = 32 << 20
	// toolOverhead is about what a tool takes in memory beside its definition.
	toolOverhead = 1 << 10
)

// ToolLimitError says that a listing would take a team's tools over their total.
type ToolLimitError struct{ Limit, Needed int64 }

func (e *ToolLimitError) Error() string {
	return fmt.Sprintf("With this server's list, the team's tools would take %d bytes, which is over the limit of %d "+
		"(--max-team-tool-bytes). Remove a server, or have one list fewer tools.", e.Needed, e.Limit)
}

// Size is what a tool counts towards its team's total. A change that does not lengthen it adds nothing.
func (t *Tool) Size() int64 {
	if t.Gone {
		return 0
	}
	return toolOverhead + int64(max(len(t.Definition), len(t.PinnedDefinition)))
}

// ToolBytes sums up the Size of the tools on a filter's page.
func (t *TeamStore) ToolBytes(filter ToolFilter) (int64, error) {
	page := t.matchingTools(filter)
	if filter.Limit > 0 {
		page = page.Order(ToolSorts()[filter.Sort]).Offset(filter.Offset).Limit(filter.Limit)
	}
	const longer = `CASE WHEN octet_length(pinned_definition) > octet_length(definition)
		THEN octet_length(pinned_definition) ELSE octet_length(definition) END AS bytes`
	var sum struct{ Tools, Bytes int64 }
	err := page.Session(&gorm.Session{NewDB: true}).Table("(?) AS sizes", page.Select(longer)).
		Select("COUNT(*) AS tools, COALESCE(SUM(bytes), 0) AS bytes").Scan(&sum).Error
	if err != nil {
		return 0, fmt.Errorf("measuring the team's tools: %w", err)
	}
	return sum.Bytes + sum.Tools*toolOverhead, nil
}

// checkToolRoom never refuses a plan that adds nothing, so a team that is over its total can go on, and shrink.
func (t *TeamStore) checkToolRoom(plan *ToolPlan) error {
	isUpgrade := plan.sync.BuiltIn && len(plan.sizes) > 0
	if plan.growth <= 0 || isUpgrade {
		return nil
	}
	used, err := t.ToolBytes(ToolFilter{})
	if err != nil {
		return err
	}
	limit := cmp.Or(t.store.maxTeamToolBytes, defaultTeamToolBytes)
	room := limit
	if len(plan.changes.New) == 0 {
		room *= 2 // a changed tool has to be stored in order to be held for review
	}
	if used+plan.growth > room {
		return &ToolLimitError{Limit: limit, Needed: used + plan.growth}
	}
	return nil
}

// SyncToolsThatFit is SyncTools for a list whose changes must be seen even if the team has no room. It then stores at
// most the changes to known tools, and returns the refusal apart. A tool that is not stored is not offered.
func (tx *TeamTx) SyncToolsThatFit(sync ToolSync) (refusal *ToolLimitError, err error) {
	_, err = tx.SyncTools(sync)
	refusal, full := errors.AsType[*ToolLimitError](err)
	if !full {
		return nil, err
	}
	sync.KnownOnly = true
	sync.Plan = nil
	_, err = tx.SyncTools(sync)
	if _, stillFull := errors.AsType[*ToolLimitError](err); stillFull {
		return refusal, nil
	}
	return refusal, err
}
