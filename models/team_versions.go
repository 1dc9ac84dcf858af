package models

import (
	"context"
	"database/sql"
	"fmt"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// configChange is what a transaction has changed that could alter a decision.
type configChange struct{ any, members, servers bool }

// anythingChanged makes replicas read all of the configuration again.
var anythingChanged = configChange{any: true, members: true, servers: true}

// configWrite is scopedWrite for a write that could alter a decision.
func configWrite[T any](tx *TeamTx) *gorm.DB {
	tx.changed.any = true
	switch any(new(T)).(type) {
	case *Agent, *Policy, *PolicyAssignment: // their rows have versions, or are always read
	case *Server, *Connection:
		tx.changed.servers = true
	case *Member:
		tx.changed.members = true
	default:
		tx.changed = anythingChanged
	}
	return scopedWrite[T](tx)
}

func (tx *TeamTx) raiseVersions() error {
	if !tx.changed.any {
		return nil
	}
	raised := "config_version = config_version + 1"
	if tx.changed.members {
		raised += ", members_version = members_version + 1"
	}
	if tx.changed.servers {
		raised += ", servers_version = servers_version + 1"
	}
	return tx.db.Exec("UPDATE teams SET "+raised+" WHERE id = ?", tx.teamID).Error
}

// nextAgentsVersion returns the Version for the agents that are about to be written.
func (tx *TeamTx) nextAgentsVersion() (version int64, err error) {
	const raise = "UPDATE teams SET agents_version = agents_version + 1 WHERE id = ? RETURNING agents_version"
	if err := tx.db.Raw(raise, tx.teamID).Scan(&version).Error; err != nil {
		return 0, fmt.Errorf("raising the version of the team's agents: %w", err)
	}
	return version, nil
}

// Versions is the one read that tells whether a snapshot is current and has every agent.
func (t *TeamStore) Versions() (config, agents int64, err error) {
	team, err := sqldb.One[Team](t.db.Select("config_version", "agents_version").Where("id = ?", t.teamID))
	return team.ConfigVersion, team.AgentsVersion, err
}

// ConfigVersion tells whether a decision is current.
func (t *TeamStore) ConfigVersion() (int64, error) {
	var version int64
	err := sqldb.RequireRow(t.db.Raw("SELECT config_version FROM teams WHERE id = ?", t.teamID).Scan(&version))
	return version, err
}

// ReadConfig lets read see a team's configuration as it was at one moment, whatever changes meanwhile. It takes no lock.
func (s *Store) ReadConfig(ctx context.Context, teamID string, read func(*TeamStore) error) error {
	if openTransaction(ctx, teamID) != nil {
		return read(s.Team(ctx, teamID))
	}
	options := &sql.TxOptions{ReadOnly: true}
	if s.db.Postgres {
		options.Isolation = sql.LevelRepeatableRead // as SQLite's readers always are
	}
	return s.db.Reader.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		return read(&TeamStore{store: s, db: db, teamID: teamID})
	}, options)
}
