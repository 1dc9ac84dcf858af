package models

import (
	"cmp"
	"fmt"
	"strings"

	"toolgate/models/internal/sqldb"
	"toolgate/models/internal/value"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// Review says whether a person has seen a tool's current definition.
type Review string

// The states of review.
const (
	Reviewed    Review = "reviewed"
	NewTool     Review = "new"
	ChangedTool Review = "changed"
	// Dismissed tools were hidden in review. They stay held, and no longer ask for attention.
	Dismissed Review = "dismissed"
)

// Waiting reports whether the tool still needs a person's answer.
func (r Review) Waiting() bool { return r == NewTool || r == ChangedTool }

// Tool is one tool of a server, as it was last seen.
type Tool struct {
	ID       string
	TeamID   string
	ServerID string
	Name     string
	Position int
	// Summary is the start of the description, for lists.
	Summary string
	// Definition is the server's JSON, byte for byte.
	Definition  string
	Fingerprint string
	// PinnedDefinition is the reviewed definition, kept only while it differs.
	PinnedDefinition  string
	PinnedFingerprint string
	Review            Review
	// Unpinned tools take each new definition without review.
	Unpinned bool
	// Gone tools are no longer listed. They keep their pin in case they return.
	Gone bool
	// SessionOnly tools were listed in a client's session and never by discovery. The hub offers them to such sessions alone.
	SessionOnly bool
	// Category is the one in force: the override if there is one, else the assessment's.
	Category         risk.Category
	Assessment       risk.Assessment `gorm:"serializer:json"`
	Classifier       int             // the risk.Version that made the assessment
	OverrideCategory risk.Category
	OverrideNote     string
	Changed          Instant
	// Proposed is the classifier's own assessment, while that is milder than the one in force and nobody has accepted it.
	Proposed         *risk.Assessment `gorm:"serializer:json"`
	ProposalDeclined bool
	// PinnedAssessment was in force for PinnedDefinition.
	PinnedAssessment *risk.Assessment `gorm:"serializer:json"`
}

// Risk returns the level of the category in force.
func (t *Tool) Risk() risk.Level {
	if t.OverrideCategory != "" {
		return t.OverrideCategory.Level()
	}
	return t.Assessment.Risk
}

// InForce returns the assessment with an admin's override applied.
func (t *Tool) InForce() risk.Assessment {
	a := t.Assessment
	if t.OverrideCategory != "" {
		a.Explanation = fmt.Sprintf(
			"An admin set this class: %s The classifier says %s. %s",
			strings.TrimSuffix(t.OverrideNote, ".")+".",
			a.Category,
			a.Explanation,
		)
		a.Category = t.OverrideCategory
		a.Risk = t.Risk()
		a.Confidence = risk.HighConfidence
		a.NeedsReview = false
	}
	return a
}

// PinnedCategory returns the category of the definition that was last accepted.
func (t *Tool) PinnedCategory() risk.Category {
	if t.PinnedAssessment != nil {
		return t.PinnedAssessment.Category
	}
	return risk.Classify((&Tool{Name: t.Name, Definition: t.PinnedDefinition}).Parsed()).Category
}

// Parsed reads the definition.
func (t *Tool) Parsed() risk.Definition { return value.ParseTool(t.Name, t.Definition) }

// ForPolicy returns what a policy may know of the tool, without its input schema.
func (t *Tool) ForPolicy() policy.Tool {
	return policy.Tool{Name: t.Name, Category: t.Category, Risk: t.Risk(),
		Signals: t.Assessment.SignalNames(), Unreviewed: t.Review != Reviewed,
		Arguments: t.Assessment.Arguments, Overridden: t.OverrideCategory != ""}
}

// Tools lists a server's current tools in the server's own order.
func (t *TeamStore) Tools(serverID string) ([]Tool, error) {
	return sqldb.All[Tool](scoped[Tool](t).Where("server_id = ? AND NOT gone", serverID).Order("position, name"))
}

// ToolSummaries is Tools without the definitions, which can be large.
func (t *TeamStore) ToolSummaries(serverID string) ([]Tool, error) {
	return sqldb.All[Tool](scoped[Tool](t).Omit("definition", "pinned_definition").
		Where("server_id = ? AND NOT gone", serverID).Order("position, name"))
}

// Tool finds a tool by id.
func (t *TeamStore) Tool(id string) (Tool, error) {
	return sqldb.One[Tool](scoped[Tool](t).Where("id = ?", id))
}

// ToolByName finds a tool of a server.
func (t *TeamStore) ToolByName(serverID, name string) (Tool, error) {
	return sqldb.One[Tool](scoped[Tool](t).Where("server_id = ? AND name = ?", serverID, name))
}

// ToolCount is the number of a server's tools that share a category and a state of review.
type ToolCount struct {
	ServerID string
	Category risk.Category
	Review   Review
	Tools    int
	// Poisoned counts those that wait for review and look poisoned, and Reclassified those with an open proposal.
	Poisoned, Reclassified int
}

// ToolCounts sums up all the team's current tools.
func (t *TeamStore) ToolCounts() ([]ToolCount, error) {
	const columns = `server_id, category, review, COUNT(*) AS tools,
		COUNT(CASE WHEN review IN (?, ?) AND assessment LIKE ? ESCAPE '\' THEN 1 END) AS poisoned,
		COUNT(CASE WHEN ` + openProposal + ` THEN 1 END) AS reclassified`
	return sqldb.All[ToolCount](scoped[Tool](t).Select(columns, NewTool, ChangedTool, signalPattern(risk.SignalPoisoning)).
		Where("NOT gone").Group("server_id, category, review"))
}

// UpdateTool stores every field of a tool.
func (tx *TeamTx) UpdateTool(tool *Tool) error {
	tool.Category = cmp.Or(tool.OverrideCategory, tool.Assessment.Category)
	if err := sqldb.RequireRow(scopedWrite[Tool](tx).Where("id = ?", tool.ID).Select("*").Omit("id", "team_id").Updates(tool)); err != nil {
		return err
	}
	return tx.MarkToolsChanged(tool.ServerID)
}
