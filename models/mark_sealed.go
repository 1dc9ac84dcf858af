package models

import (
	"encoding/base64"
	"fmt"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

func (m *Mark) binding() string { return string(m.Kind) + " " + m.Name }

func (m *Mark) seal(keys *Keyring, plain []byte) string {
	return base64.StdEncoding.EncodeToString(keys.Seal(plain, m.binding()))
}

func (m *Mark) unseal(keys *Keyring) (plain []byte, ok bool) {
	sealed, err := base64.StdEncoding.DecodeString(m.Value)
	if err != nil {
		return nil, false
	}
	plain, err = keys.Unseal(sealed, m.binding())
	return plain, err == nil
}

// PutSealedMark is PutMark for a secret value. A change of key seals it again.
func (tx *TeamTx) PutSealedMark(mark Mark, plain []byte, life time.Duration) error {
	mark.Value = mark.seal(tx.store.keys, plain)
	return tx.PutMark(mark, life)
}

// SealedMark returns what PutSealedMark stored. A mark that the key does not open is
// ErrNotFound, like an expired one, since a replica with an older key may have written it.
func (t *TeamStore) SealedMark(kind MarkKind, name string) ([]byte, error) {
	mark, err := t.Mark(kind, name)
	if err != nil {
		return nil, err
	}
	plain, ok := mark.unseal(t.store.keys)
	if !ok {
		return nil, ErrNotFound
	}
	return plain, nil
}

// resealMarks tries the previous key on marks of every kind, so that a new kind of sealed mark needs no entry in a list.
func (s *Store) resealMarks(db *gorm.DB, previous *Keyring) error {
	const key = "(team_id, kind, name)"
	for last := (Mark{}); ; {
		later := db.Where(key+" > (?, ?, ?) AND value <> ''", last.TeamID, last.Kind, last.Name)
		marks, err := sqldb.All[Mark](later.Order("team_id, kind, name").Limit(resealBatch))
		if err != nil || len(marks) == 0 {
			return err
		}
		for _, last = range marks {
			plain, ok := last.unseal(previous)
			if !ok {
				continue
			}
			// A running replica may have replaced the value since it was read.
			unchanged := db.Model(&Mark{}).Where(key+" = (?, ?, ?) AND value = ?", last.TeamID, last.Kind, last.Name, last.Value)
			if err := unchanged.Update("value", last.seal(s.keys, plain)).Error; err != nil {
				return fmt.Errorf("updating a mark: %w", err)
			}
		}
	}
}
