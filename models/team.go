package models

import (
	"context"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// Team is a tenant. Its row is the lock under which all of its data changes.
type Team struct {
	ID      string
	Slug    string
	Name    string
	Mode    Mode
	Keeping // RecordSettings, under the name that the field was released with
	// Billing and PlanHistory count only where billing is on.
	Billing     Billing   `gorm:"embedded;embeddedPrefix:billing_"`
	PlanHistory Retention `gorm:"embedded;embeddedPrefix:plan_"`
	// SelfApproval lets members approve their own agents' calls however many approvers there are.
	SelfApproval bool
	// ProviderRequired makes everyone but the owners sign in through the team's own provider.
	ProviderRequired bool
	// ConfigVersion rises with every change that could alter a decision.
	ConfigVersion int64
	// AgentsVersion rises with each changed agent and each new one, which alters no decision but has to be learned of.
	AgentsVersion int64
	// MembersVersion and ServersVersion rise along with ConfigVersion where the change may concern those.
	MembersVersion, ServersVersion int64
	// LastSeq and LastHash are the head of the chain of records.
	LastSeq  int64
	LastHash string
	Created  Instant
}

// TeamStore reads one team's data and no other's.
type TeamStore struct {
	store  *Store
	db     *gorm.DB
	teamID string
	// hidden holds the ids of the servers that Hide left out.
	hidden []string
	// flushOnRead is false inside a transaction, which holds the lock that a flush would wait for.
	flushOnRead bool
}

// TeamTx also writes, inside a transaction that holds the team's lock.
type TeamTx struct {
	TeamStore
	// Now was read after the lock was taken.
	Now     time.Time
	changed configChange
}

// Team returns the view of one team's data.
func (s *Store) Team(ctx context.Context, teamID string) *TeamStore {
	if open := openTransaction(ctx, teamID); open != nil {
		return &TeamStore{store: s, db: open.WithContext(ctx), teamID: teamID}
	}
	return &TeamStore{store: s, db: s.db.Reader.WithContext(ctx), teamID: teamID, flushOnRead: true}
}

// Write runs change in a transaction under the team's lock. Methods that alter
// the configuration raise its version themselves, so no caller can forget to.
func (s *Store) Write(ctx context.Context, teamID string, change func(*TeamTx) error) error {
	write := func(db *gorm.DB) error { return s.writeTeam(db, teamID, change) }
	if open := openTransaction(ctx, teamID); open != nil {
		return open.WithContext(ctx).Transaction(write) // a savepoint
	}
	if err := s.writeInTurn(ctx, teamID, write); err != nil {
		return err
	}
	for _, listen := range s.onWrite.list() {
		listen(teamID)
	}
	return nil
}

func (s *Store) writeInTurn(ctx context.Context, teamID string, write func(*gorm.DB) error) error {
	done, err := s.writerShare.wait(ctx, teamID)
	if err != nil {
		return err
	}
	var began time.Time
	defer func() {
		if began.IsZero() {
			began = time.Now()
		}
		done(time.Since(began))
	}()
	return s.db.Writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		began = time.Now()
		return write(db)
	})
}

// writeTeam takes the team's lock inside a transaction that has begun.
func (s *Store) writeTeam(db *gorm.DB, teamID string, change func(*TeamTx) error) error {
	var locked string
	if err := sqldb.RequireRow(db.Raw("SELECT id FROM teams WHERE id = ?"+s.db.ForUpdate(), teamID).Scan(&locked)); err != nil {
		return err
	}
	tx := &TeamTx{TeamStore: TeamStore{store: s, db: db, teamID: teamID}, Now: s.db.Now()}
	if err := change(tx); err != nil {
		return err
	}
	return tx.raiseVersions()
}

// scoped starts a query on the team's rows of T.
func scoped[T any](t *TeamStore) *gorm.DB {
	row := new(T)
	if ledgerRow(row) {
		t.flush()
	}
	query := t.db.Model(row).Where("team_id = ?", t.teamID)
	if ofServer, ok := any(row).(hideable); ok && len(t.hidden) > 0 {
		return query.Where(ofServer.serverColumn()+" NOT IN ?", t.hidden)
	}
	return query
}

// scopedWrite is scoped for a write.
func scopedWrite[T any](tx *TeamTx) *gorm.DB { return scoped[T](&tx.TeamStore) }

// Info reads the team's own row. Its LastSeq may lag behind the ledger; ChainHead's does not.
func (t *TeamStore) Info() (Team, error) { return sqldb.One[Team](t.db.Where("id = ?", t.teamID)) }

// SetTeamMode moves the team's switch.
func (tx *TeamTx) SetTeamMode(mode Mode) error {
	tx.changed.any = true
	return tx.db.Model(&Team{}).Where("id = ?", tx.teamID).Update("mode", mode).Error
}

// OnWrite calls listen after each Write of this process, which spares local
// waiters the delay of polling. It must not block.
func (s *Store) OnWrite(listen func(teamID string)) { s.onWrite.add(listen) }

// unlocked returns a view that writes without the team's lock, for which calls wait.
// It is for rows that guard themselves with a version or a lease, outside any transaction.
func (t *TeamStore) unlocked() *TeamStore {
	return t.withDB(t.store.db.Writer.WithContext(t.db.Statement.Context))
}

func (t *TeamStore) withDB(db *gorm.DB) *TeamStore {
	return &TeamStore{store: t.store, db: db, teamID: t.teamID}
}
