package models

import (
	"errors"

	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

type sampleShop struct {
	TeamID string `gorm:"primaryKey"`
	State  string
}

// SampleShop reads the JSON state of the team's sample server, or "" if it is untouched.
func (t *TeamStore) SampleShop() (string, error) {
	shop, err := sqldb.One[sampleShop](scoped[sampleShop](t))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return shop.State, err
}

// SetSampleShop stores that state.
func (tx *TeamTx) SetSampleShop(state string) error {
	return tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&sampleShop{TeamID: tx.teamID, State: state}).Error
}
