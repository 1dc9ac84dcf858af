package models

import (
	"context"
	"fmt"

	"gorm.io/gorm"
)

// Contact is a request from an agent.
type Contact struct {
	AgentID   string
	TokenHash string
	// Client is empty unless the client said who it is.
	Client string
}

// NoteContacts stores that agents have been seen, and that their tokens have been used. It takes no lock on the
// team, for which the very call that it notes would otherwise wait.
func (s *Store) NoteContacts(ctx context.Context, teamID string, contacts []Contact) error {
	const note = `UPDATE agents SET last_seen = ?, last_client = COALESCE(NULLIF(?, ''), last_client),
		token_unused = (token_unused AND token_hash <> ?) WHERE team_id = ? AND id = ?`
	write := func(db *gorm.DB) error {
		for _, contact := range contacts {
			err := db.Exec(note, At(s.db.Now()), Storable(contact.Client, 100), contact.TokenHash, teamID, contact.AgentID).Error
			if err != nil {
				return fmt.Errorf("noting an agent's contact: %w", err)
			}
		}
		return nil
	}
	if s.db.Postgres {
		return write(s.db.Writer.WithContext(ctx)) // in no transaction, which could deadlock with a change to several agents
	}
	return s.writeInTurn(ctx, teamID, write)
}
