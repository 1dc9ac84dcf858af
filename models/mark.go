package models

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// MarkKind says what a Mark is about.
type MarkKind string

// The kinds of mark.
const (
	// ContinuationMark lets one request carry on a call; its value is the approver.
	ContinuationMark MarkKind = "continuation"
	// TaskMark says which agent a server's task belongs to.
	TaskMark MarkKind = "task"
	// CancelMark tells the replica that holds a request that its client gave up.
	CancelMark MarkKind = "cancel"
	// EndedMark says that a hub session was closed.
	EndedMark MarkKind = "ended"
	// LinkMark holds the sealed session that the hub has with a server.
	LinkMark MarkKind = "link"
	// ListMark holds a server's last known list of prompts, resources or templates.
	ListMark MarkKind = "list"
	// URIMark says which server gave an agent a web link, for the hub to read it from.
	URIMark MarkKind = "uri"
	// AttemptMark is an OAuth authorization that a member has gone to a server for.
	AttemptMark MarkKind = "attempt"
)

// Mark is a short-lived fact that replicas share.
type Mark struct {
	TeamID   string
	Kind     MarkKind
	Name     string
	AgentID  string
	ServerID string
	Value    string
	Expires  Instant
}

// Mark finds a mark that has not expired.
func (t *TeamStore) Mark(kind MarkKind, name string) (Mark, error) {
	return sqldb.One[Mark](scoped[Mark](t).Where("kind = ? AND name = ? AND expires > ?", kind, name, At(t.store.db.Now())))
}

// Marks lists the live marks of a kind.
func (t *TeamStore) Marks(kind MarkKind) ([]Mark, error) {
	return sqldb.All[Mark](scoped[Mark](t).Where("kind = ? AND expires > ?", kind, At(t.store.db.Now())))
}

// PutMark stores a mark for the given time, replacing one of the same name.
func (tx *TeamTx) PutMark(mark Mark, life time.Duration) error {
	mark.TeamID = tx.teamID
	mark.Expires = At(tx.Now.Add(life))
	return tx.db.Clauses(clause.OnConflict{
		Columns:   []clause.Column{{Name: "team_id"}, {Name: "kind"}, {Name: "name"}},
		DoUpdates: clause.AssignmentColumns([]string{"agent_id", "server_id", "value", "expires"}),
	}).Create(&mark).Error
}

// DeleteMark uses a mark up. It returns ErrNotFound if that has happened already.
func (tx *TeamTx) DeleteMark(kind MarkKind, name string) error {
	return sqldb.RequireRow(scopedWrite[Mark](tx).Where("kind = ? AND name = ?", kind, name).Delete(&Mark{}))
}

// SessionEnded looks for a session's EndedMark. Most requests to the hub ask, so it does without GORM.
func (s *Store) SessionEnded(teamID, sessionID string) (bool, error) {
	const query = sqldb.KeepPrepared + "SELECT EXISTS (SELECT 1 FROM marks WHERE team_id = $1 AND kind = 'ended' AND name = $2)"
	ctx, cancel := context.WithTimeout(context.Background(), s.db.CallTimeout)
	defer cancel()
	conn, err := s.db.ReadPool.Conn(ctx)
	if err != nil {
		return false, fmt.Errorf("waiting for a database connection: %w", err)
	}
	defer func() { _ = conn.Close() }() // it only goes back to the pool
	var ended bool
	if err := conn.QueryRowContext(s.db.ForShortStatement(ctx), query, teamID, sessionID).Scan(&ended); err != nil {
		return false, fmt.Errorf("looking up the session: %w", err)
	}
	return ended, nil
}
