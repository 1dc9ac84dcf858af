package models

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

const (
	// sessionToolLife is how long a tool that only a session has listed waits for review.
	sessionToolLife = 7 * 24 * time.Hour
	// toolsPerStatement is small because SQLite's driver binds parameters in quadratic time.
	toolsPerStatement = 20
)

// ToolSync is a listing of a server's tools.
type ToolSync struct {
	ServerID string
	Seen     []Tool // from ClassifyTool, each name once
	// Complete says that Seen is the whole list, so that the rest are gone.
	Complete bool
	// Trusted pins what is seen, as at registration, apart from tools that look poisoned.
	Trusted bool
	// InSession says that the list is that of one client's session, which may have tools of its own.
	InSession bool
	// BuiltIn says that the server is part of Toolgate, so that a reviewed tool stays reviewed when a release changes it.
	BuiltIn bool
	// KnownOnly leaves out the tools that would be new, for a team that has no room for them.
	KnownOnly bool
	MaxTools  int
	// Plan may be set from PlanToolSync, for the same listing.
	Plan *ToolPlan
}

// ToolChanges names the tools that a listing found new, changed or gone.
type ToolChanges struct{ New, Changed, Gone []string }

// Any reports whether anything differed.
func (c ToolChanges) Any() bool { return len(c.New)+len(c.Changed)+len(c.Gone) > 0 }

func (c ToolChanges) String() string {
	return fmt.Sprintf("%d new, %d changed, %d gone", len(c.New), len(c.Changed), len(c.Gone))
}

// ToolPlan is what must be stored for a listing, while the server's tools stay as they were.
type ToolPlan struct {
	sync         ToolSync
	teamID       string
	now          time.Time
	toolsVersion int64

	changes ToolChanges
	// saved are the new and the changed tools. forgotten and gone hold ids, and moved the new position for an id.
	saved           []Tool
	forgotten, gone []string
	moved           map[string]int
	// rows is saved, ready for the database.
	rows toolRows
	// sizes holds the Size of each stored tool by its id, and growth is what the plan adds to their sum.
	sizes  map[string]int64
	growth int64
}

// PlanToolSync compares a listing with the pins. Doing so ahead of SyncTools keeps
// that work out of the transaction, for which on SQLite every team's calls wait.
// A server that is not stored yet has the ServerID "".
func (t *TeamStore) PlanToolSync(sync ToolSync) (*ToolPlan, error) {
	// The version is read first, so that a change while the tools are read outdates the plan.
	version, err := t.toolsVersion(sync.ServerID)
	if err != nil {
		return nil, err
	}
	stored, err := t.toolsToCompare(sync)
	if err != nil {
		return nil, fmt.Errorf("reading the server's tools: %w", err)
	}
	plan := &ToolPlan{sync: sync, teamID: t.teamID, now: t.store.Now(), toolsVersion: version, moved: map[string]int{}}
	plan.compare(stored)
	plan.rows, err = t.encodeTools(plan.saved)
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// toolsToCompare leaves out the tools that stay gone, since no limit bounds how many of those pile up.
func (t *TeamStore) toolsToCompare(sync ToolSync) ([]Tool, error) {
	stored, err := sqldb.All[Tool](scoped[Tool](t).Where("server_id = ? AND NOT gone", sync.ServerID))
	if err != nil {
		return nil, err
	}
	var goneNames []string
	if err := scoped[Tool](t).Where("server_id = ? AND gone", sync.ServerID).Pluck("name", &goneNames).Error; err != nil {
		return nil, err
	}
	listed := make(map[string]bool, len(sync.Seen))
	for i := range sync.Seen {
		listed[sync.Seen[i].Name] = true
	}
	returned := slices.DeleteFunc(goneNames, func(name string) bool { return !listed[name] })
	for names := range slices.Chunk(returned, toolsPerStatement) {
		tools, err := sqldb.All[Tool](t.toolsAmong("name", names).Where("server_id = ?", sync.ServerID))
		if err != nil {
			return nil, err
		}
		stored = append(stored, tools...)
	}
	return stored, nil
}

// toolsAmong keeps SQLite from choosing the team's index, and so from reading all the team's tools for every few that it wants.
func (t *TeamStore) toolsAmong(column string, values []string) *gorm.DB {
	return t.db.Model(&Tool{}).Where("team_id || '' = ?", t.teamID).Where(column+" IN ?", values)
}

func (t *TeamStore) toolsVersion(serverID string) (version int64, err error) {
	if err := scoped[Server](t).Where("id = ?", serverID).Select("tools_version").Scan(&version).Error; err != nil {
		return 0, fmt.Errorf("reading the version of the server's tools: %w", err)
	}
	return version, nil
}

// SyncTools compares a listing with the pins and stores what differs. With a *ToolLimitError it has stored nothing.
func (tx *TeamTx) SyncTools(sync ToolSync) (changes ToolChanges, err error) {
	version, err := tx.toolsVersion(sync.ServerID)
	if err != nil {
		return changes, err
	}
	plan := sync.Plan
	if plan == nil || plan.toolsVersion != version || plan.sync.Trusted != sync.Trusted {
		plan, err = tx.PlanToolSync(sync)
		if err != nil {
			return changes, err
		}
	}
	if err := tx.checkToolRoom(plan); err != nil {
		return changes, err
	}
	if err := tx.storeToolPlan(sync.ServerID, plan); err != nil {
		return changes, err
	}
	// Order alone is no reason to make every replica reload.
	if len(plan.saved) == 0 && !plan.changes.Any() {
		return plan.changes, nil
	}
	return plan.changes, tx.MarkToolsChanged(sync.ServerID)
}

func (tx *TeamTx) storeToolPlan(serverID string, plan *ToolPlan) error {
	if err := tx.storeToolRows(serverID, plan.rows); err != nil {
		return err
	}
	for id, position := range plan.moved {
		const move = sqldb.KeepPrepared + "UPDATE tools SET position = ? WHERE id = ? AND team_id = ?"
		if err := tx.db.Exec(move, position, id, tx.teamID).Error; err != nil {
			return fmt.Errorf("moving a tool: %w", err)
		}
	}
	for ids := range slices.Chunk(plan.forgotten, toolsPerStatement) {
		if err := tx.toolsAmong("id", ids).Delete(&Tool{}).Error; err != nil {
			return fmt.Errorf("forgetting tools: %w", err)
		}
	}
	for ids := range slices.Chunk(plan.gone, toolsPerStatement) {
		if err := tx.toolsAmong("id", ids).Update("gone", true).Error; err != nil {
			return fmt.Errorf("retiring tools: %w", err)
		}
	}
	return nil
}

func (p *ToolPlan) compare(stored []Tool) {
	unseen := make(map[string]*Tool, len(stored))
	p.sizes = make(map[string]int64, len(stored))
	for i := range stored {
		unseen[stored[i].Name] = &stored[i]
		p.sizes[stored[i].ID] = stored[i].Size()
	}
	added := 0
	for position, seen := range p.sync.Seen {
		if !p.sync.Complete {
			position = len(stored) + added
		}
		tool, known := unseen[seen.Name]
		if p.sync.KnownOnly && (!known || tool.Gone) {
			continue
		}
		if known {
			delete(unseen, seen.Name)
			p.compareKnown(tool, seen, position)
		} else if p.sync.Complete || position < p.sync.MaxTools {
			p.add(seen, position)
			added++
		}
	}
	for i := range stored {
		if p.sync.Complete && unseen[stored[i].Name] != nil {
			p.retire(&stored[i])
		}
	}
}

func (p *ToolPlan) save(tool *Tool) {
	tool.Category = cmp.Or(tool.OverrideCategory, tool.Assessment.Category)
	p.saved = append(p.saved, *tool)
	p.growth += tool.Size() - p.sizes[tool.ID]
}

func (p *ToolPlan) add(seen Tool, position int) {
	seen.ID = NewID("tool")
	seen.TeamID = p.teamID
	seen.Position = position
	seen.Changed = At(p.now)
	seen.SessionOnly = p.sync.InSession
	if p.sync.Trusted {
		seen.trust()
	}
	p.saved = append(p.saved, seen)
	p.growth += seen.Size()
	p.changes.New = append(p.changes.New, seen.Name)
}

func (p *ToolPlan) compareKnown(tool *Tool, seen Tool, position int) {
	if p.sync.Trusted && tool.Review == NewTool {
		// An agent's list has overtaken the server's first discovery.
		tool.Position = position
		tool.SessionOnly = false
		tool.update(seen, At(p.now))
		tool.trust()
		p.save(tool)
		return
	}
	seen = tool.withKnownOrder(seen)
	wasSessionOnly := tool.SessionOnly
	tool.SessionOnly = p.sync.InSession && (tool.SessionOnly || tool.Gone)
	moved := p.sync.Complete && tool.Position != position
	switch {
	case tool.Fingerprint != seen.Fingerprint:
		p.changes.Changed = append(p.changes.Changed, tool.Name)
	case tool.Gone:
		p.changes.New = append(p.changes.New, tool.Name)
	case tool.Classifier != seen.Classifier, tool.SessionOnly != wasSessionOnly:
	case moved:
		p.moved[tool.ID] = position
		return
	default:
		return
	}
	if moved {
		tool.Position = position
	}
	staysReviewed := p.sync.BuiltIn && tool.Review == Reviewed
	tool.update(seen, At(p.now))
	if staysReviewed {
		tool.Accept()
	}
	p.save(tool)
}

// retire forgets a tool that nobody reviewed, so that a server which keeps inventing names cannot grow the table.
func (p *ToolPlan) retire(tool *Tool) {
	// Discovery opens a session of its own, so it says nothing about the tools of other sessions.
	keptForSessions := tool.SessionOnly && (tool.Review != NewTool || p.now.Sub(tool.Changed.Time()) < sessionToolLife)
	if tool.Gone || keptForSessions {
		return
	}
	if tool.Review == NewTool {
		p.forgotten = append(p.forgotten, tool.ID)
	} else {
		p.gone = append(p.gone, tool.ID)
	}
	p.changes.Gone = append(p.changes.Gone, tool.Name)
	p.growth -= tool.Size()
}
