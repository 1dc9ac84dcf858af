package models

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// AlertWatch is how far a team's data has been searched for events.
type AlertWatch struct {
	TeamID string
	// Version rises with each search, so that of two replicas only one stores what both found.
	Version int64
	// Seq, ConfigVersion and Ailing are what the last search saw. While they hold, none is needed before Wake.
	Seq           int64
	ConfigVersion int64
	Ailing        int64
	Wake          Instant
	// Memory is the searcher's own JSON.
	Memory string
	// Mails counts the messages of the hour that starts at MailHour.
	MailHour Instant
	Mails    int64
}

// startAlertWatch skips what happened while no channel was listening.
func (tx *TeamTx) startAlertWatch(team Team) error {
	listening, err := sqldb.Count(scopedWrite[AlertChannel](tx).Where("NOT paused"))
	if err != nil || listening > 0 {
		return err
	}
	return tx.db.Clauses(clause.OnConflict{
		Columns: []clause.Column{{Name: "team_id"}},
		DoUpdates: append(clause.AssignmentColumns([]string{"seq", "wake", "memory"}),
			clause.Assignment{Column: clause.Column{Name: "version"}, Value: gorm.Expr("alert_watches.version + 1")}),
	}).Create(&AlertWatch{TeamID: tx.teamID, Seq: team.LastSeq, Wake: At(tx.Now), Memory: "{}"}).Error
}

// DueAlertWatches lists the watches of teams that have a live channel and in
// which something has happened. It is the only query that quiet teams cost.
func (s *Store) DueAlertWatches(ctx context.Context) ([]AlertWatch, error) {
	return sqldb.All[AlertWatch](s.db.Reader.WithContext(ctx).Table("alert_watches AS w").Select("w.*").
		Joins("JOIN teams ON teams.id = w.team_id").
		Where("EXISTS (SELECT 1 FROM alert_channels WHERE team_id = w.team_id AND NOT paused)").
		Where(`teams.last_seq <> w.seq OR teams.config_version <> w.config_version OR w.wake BETWEEN 1 AND CAST(? AS BIGINT)
			OR w.ailing <> (SELECT COUNT(*) FROM servers WHERE team_id = w.team_id AND health <> ?)`, At(s.db.Now()), Healthy))
}

// AdvanceAlertWatch stores a search's end and its deliveries together. It does
// nothing if another search has ended since the watch was read.
func (t *TeamStore) AdvanceAlertWatch(watch AlertWatch, deliveries []AlertDelivery) error {
	return t.unlocked().db.Transaction(func(db *gorm.DB) error {
		inside := t.withDB(db)
		read := watch.Version
		watch.Version++
		result := scoped[AlertWatch](inside).Where("version = ?", read).
			Select("Version", "Seq", "ConfigVersion", "Ailing", "Wake", "Memory").Updates(&watch)
		if result.Error != nil || result.RowsAffected == 0 {
			return result.Error
		}
		return inside.enqueueAlerts(deliveries)
	})
}

// TakeMailAllowance counts one email against the team's number for this hour, if there is room.
func (t *TeamStore) TakeMailAllowance(perHour int) (bool, error) {
	hour := At(t.store.db.Now().Truncate(time.Hour))
	err := sqldb.RequireRow(
		t.unlocked().db.Exec(`UPDATE alert_watches SET mails = CASE WHEN mail_hour < ? THEN 1 ELSE mails + 1 END, mail_hour = ?
		WHERE team_id = ? AND (mail_hour < ? OR mails < ?)`, hour, hour, t.teamID, hour, perHour),
	)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// ApprovalsRaised lists the requests that still wait, among those raised by the records in (after, through].
func (t *TeamStore) ApprovalsRaised(after, through int64) ([]Approval, error) {
	return sqldb.All[Approval](t.approvalsWith(Pending).Omit("sealed_arguments").
		Where("record_seq > ? AND record_seq <= ?", after, through).Order("record_seq"))
}

// DenialTally is how often an agent was denied in one minute since 1970.
type DenialTally struct {
	AgentID, Agent string
	Minute         int64 `gorm:"column:in_minute"`
	Denials        int64
}

// DenialTallies sums up the denials among the records in (after, through], oldest first.
func (t *TeamStore) DenialTallies(after, through int64) ([]DenialTally, error) {
	return sqldb.All[DenialTally](scoped[Record](t).
		Select("agent_id, MAX(agent) AS agent, time / 60000000 AS in_minute, CAST(SUM(1 + repeats) AS BIGINT) AS denials").
		Where("seq > ? AND seq <= ? AND verdict = 'deny'", after, through).Group("agent_id, in_minute").Order("in_minute, agent_id"))
}

// ToolUse says that an agent called a tool in a session.
type ToolUse struct{ AgentID, Agent, ServerID, Server, Tool, Session string }

// ToolUses lists who was let through to what, among the records in (after, through].
func (t *TeamStore) ToolUses(after, through int64) ([]ToolUse, error) {
	return sqldb.All[ToolUse](scoped[Record](t).Distinct("agent_id", "agent", "server_id", "server", "tool", "session").
		Where("seq > ? AND seq <= ? AND verdict = 'allow' AND method = 'tools/call'", after, through))
}

// WaitingTools lists a server's new and changed tools, with only their names and fingerprints.
func (t *TeamStore) WaitingTools(serverID string) ([]Tool, error) {
	return sqldb.All[Tool](scoped[Tool](t).Select("name", "review", "fingerprint", "pinned_fingerprint").
		Where("server_id = ? AND NOT gone AND review IN ?", serverID, []Review{NewTool, ChangedTool}).Order("position, name"))
}
