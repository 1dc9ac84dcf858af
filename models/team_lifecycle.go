package models

import (
	"context"
	"fmt"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// purgeBatch is small because on SQLite other teams' calls wait for it.
const purgeBatch = 500

type deletedTeam struct{ ID string }

// insertTeam returns a taken slug a random ending.
func (s *Store) insertTeam(db *gorm.DB, user User, name, slug string) (Team, Member, error) {
	now := At(s.db.Now())
	team := Team{ID: NewID("team"), Slug: slug, Name: name, Mode: Active, ConfigVersion: 1, Created: now}
	owner := Member{ID: NewID("mem"), TeamID: team.ID, UserID: user.ID, Email: user.Email, Role: Owner, Groups: []string{}, Created: now}
	owner.ProviderGroups = []string{}
	for {
		result := db.Clauses(clause.OnConflict{DoNothing: true}).Create(&team)
		if result.Error != nil {
			return team, owner, result.Error
		}
		if result.RowsAffected == 1 {
			return team, owner, db.Create(&owner).Error
		}
		team.Slug = slug + "-" + strings.TrimPrefix(NewID(""), "_")[:4]
	}
}

// CreateTeam stores a team that the user owns.
func (s *Store) CreateTeam(ctx context.Context, user User, name, slug string) (team Team, err error) {
	err = s.db.Writer.WithContext(ctx).Transaction(func(db *gorm.DB) (err error) {
		team, _, err = s.insertTeam(db, user, name, slug)
		return err
	})
	return team, err
}

// UpdateTeam stores the team's name and its rule on approving one's own calls.
func (tx *TeamTx) UpdateTeam(team Team) error {
	tx.changed = anythingChanged
	return tx.db.Model(&Team{}).Where("id = ?", tx.teamID).Select("Name", "SelfApproval").Updates(&team).Error
}

// DeleteTeam removes the team with all that it has, but for its records. Those can
// be millions and are out of reach without the team, so Sweep removes them in batches.
func (tx *TeamTx) DeleteTeam() error {
	if err := tx.db.Create(&deletedTeam{tx.teamID}).Error; err != nil {
		return err
	}
	return tx.db.Where("id = ?", tx.teamID).Delete(&Team{}).Error
}

func (s *Store) purgeDeletedTeams(ctx context.Context) error {
	db := s.db.Writer.WithContext(ctx)
	teams, err := sqldb.All[deletedTeam](db)
	if err != nil {
		return fmt.Errorf("listing deleted teams: %w", err)
	}
	for _, team := range teams {
		if err := purgeTeam(db, team.ID); err != nil {
			return fmt.Errorf("purging the records of %s: %w", team.ID, err)
		}
	}
	return nil
}

func purgeTeam(db *gorm.DB, teamID string) error {
	const deleteBatch = "DELETE FROM records WHERE team_id = ? AND seq IN (SELECT seq FROM records WHERE team_id = ? ORDER BY seq LIMIT ?)"
	for {
		batch := db.Exec(deleteBatch, teamID, teamID, purgeBatch)
		if batch.Error != nil {
			return batch.Error
		}
		if batch.RowsAffected < purgeBatch {
			break
		}
	}
	return db.Where("id = ? AND NOT EXISTS (SELECT 1 FROM records WHERE team_id = ?)", teamID, teamID).Delete(&deletedTeam{}).Error
}
