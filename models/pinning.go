package models

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/models/internal/sqldb"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

const (
	summaryBytes = 240
	// toolsPerInsert stays far below either database's limit on parameters.
	toolsPerInsert = 200
)

// Fingerprint is equal for definitions that differ only in key order or spacing.
func Fingerprint(definition wire.Value) string {
	canonical, err := wire.Canonical(definition)
	if err != nil {
		canonical = definition
	}
	return Digest(string(canonical))
}

// SeeTool reads and classifies a definition that a server listed. The tool is
// not stored, and counts as new.
func SeeTool(definition wire.Value) (Tool, error) {
	name, err := wire.ToolName(definition)
	if err != nil {
		return Tool{}, err
	}
	tool := Tool{
		Name:        name,
		Definition:  string(definition),
		Fingerprint: Fingerprint(definition),
		Review:      NewTool,
		Classifier:  risk.Version,
	}
	parsed := tool.Parsed()
	tool.Assessment = risk.Classify(parsed)
	tool.Category = tool.Assessment.Category
	tool.Summary = Storable(strings.Join(strings.Fields(parsed.Description), " "), summaryBytes)
	return tool, nil
}

// Accept pins the tool's current definition.
func (t *Tool) Accept() {
	t.Review = Reviewed
	t.PinnedFingerprint = t.Fingerprint
	t.PinnedDefinition = ""
}

// Dismiss stops an unreviewed tool asking for attention, and leaves it held.
func (t *Tool) Dismiss() {
	if t.Review.Waiting() {
		t.Review = Dismissed
	}
}

// take replaces the definition with the one just seen, and compares it with the pin.
func (t *Tool) take(seen Tool, now Instant) {
	if t.Fingerprint != seen.Fingerprint {
		if t.Review == Reviewed {
			t.PinnedDefinition = t.Definition
			t.Review = ChangedTool
		}
		t.Changed = now
	}
	t.Definition = seen.Definition
	t.Fingerprint = seen.Fingerprint
	t.Summary = seen.Summary
	t.Assessment = seen.Assessment
	t.Classifier = seen.Classifier
	t.Gone = false
	// Unpinning trusts text that changes by design, which poison does not.
	changesFreely := t.Unpinned && t.PinnedFingerprint != "" && !t.Assessment.Has(risk.SignalPoisoning)
	if t.Fingerprint == t.PinnedFingerprint || changesFreely {
		t.Accept()
	}
}

// ToolSync is a sighting of a server's tools.
type ToolSync struct {
	ServerID string
	Seen     []Tool // from SeeTool, each name once
	// Complete says that Seen is the whole list, so that the rest are gone.
	Complete bool
	// Trusted pins what is seen, as at registration.
	Trusted  bool
	MaxTools int
}

// ToolChanges names the tools that a sighting found new, changed or gone.
type ToolChanges struct{ New, Changed, Gone []string }

// Any reports whether anything differed.
func (c ToolChanges) Any() bool { return len(c.New)+len(c.Changed)+len(c.Gone) > 0 }

func (c ToolChanges) String() string {
	return fmt.Sprintf("%d new, %d changed, %d gone", len(c.New), len(c.Changed), len(c.Gone))
}

// SyncTools compares a sighting with the pins and stores what differs.
func (tx *TeamTx) SyncTools(sync ToolSync) (changes ToolChanges, err error) {
	stored, err := sqldb.All[Tool](edit[Tool](tx).Where("server_id = ?", sync.ServerID))
	if err != nil {
		return changes, err
	}
	unseen := make(map[string]*Tool, len(stored))
	for i := range stored {
		unseen[stored[i].Name] = &stored[i]
	}
	var added []Tool
	for position, seen := range sync.Seen {
		tool, known := unseen[seen.Name]
		delete(unseen, seen.Name)
		if !sync.Complete {
			position = len(stored) + len(added)
		}
		if known && sync.Trusted && tool.Review == NewTool {
			// An agent's list has overtaken the server's first discovery.
			tool.Position = position
			tool.take(seen, At(tx.Now))
			tool.Accept()
			if err := tx.UpdateTool(tool); err != nil {
				return changes, err
			}
			continue
		}
		if known {
			if err := tx.syncKnownTool(tool, seen, sync.Complete, position, &changes); err != nil {
				return changes, err
			}
			continue
		}
		if !sync.Complete && position >= sync.MaxTools {
			continue
		}
		seen.ID = NewID("tool")
		seen.TeamID = tx.teamID
		seen.ServerID = sync.ServerID
		seen.Position = position
		seen.Changed = At(tx.Now)
		if sync.Trusted {
			seen.Accept()
		}
		added = append(added, seen)
		changes.New = append(changes.New, seen.Name)
	}
	for batch := range slices.Chunk(added, toolsPerInsert) {
		if err := tx.db.Create(&batch).Error; err != nil {
			return changes, err
		}
	}
	for _, tool := range stored {
		if sync.Complete && unseen[tool.Name] != nil && !tool.Gone {
			changes.Gone = append(changes.Gone, tool.Name)
			if err := tx.retireTool(tool); err != nil {
				return changes, err
			}
		}
	}
	if changes.Any() {
		err = tx.toolsChanged(sync.ServerID)
	}
	return changes, err
}

func (tx *TeamTx) syncKnownTool(tool *Tool, seen Tool, complete bool, position int, changes *ToolChanges) error {
	moved := complete && tool.Position != position
	switch {
	case tool.Fingerprint != seen.Fingerprint:
		changes.Changed = append(changes.Changed, tool.Name)
	case tool.Gone:
		changes.New = append(changes.New, tool.Name)
	case tool.Classifier != seen.Classifier:
	case moved:
		// Order alone is no reason to make every replica reload.
		return edit[Tool](tx).Where("id = ?", tool.ID).Update("position", position).Error
	default:
		return nil
	}
	if moved {
		tool.Position = position
	}
	tool.take(seen, At(tx.Now))
	return tx.UpdateTool(tool)
}

// retireTool forgets a tool that nobody reviewed, so that a server which keeps
// inventing names cannot grow the table.
func (tx *TeamTx) retireTool(tool Tool) error {
	query := edit[Tool](tx).Where("id = ?", tool.ID)
	if tool.Review == NewTool {
		return query.Delete(&Tool{}).Error
	}
	return query.Update("gone", true).Error
}
