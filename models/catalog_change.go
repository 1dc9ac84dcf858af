package models

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// ChangeKind says what happened to a server of the catalogue.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "added"
	Updated ChangeKind = "updated"
	Deleted ChangeKind = "deleted"
)

// CatalogChange is one line of the catalogue's history.
type CatalogChange struct {
	Seq      int64
	Time     Instant
	Kind     ChangeKind
	ServerID string
	Name     string
	Source   string
	Detail   ChangeDetail `gorm:"serializer:json"`
}

// ChangeDetail says how a record differs from the one before it.
type ChangeDetail struct {
	Grade           string   `json:"grade,omitempty"`
	PreviousGrade   string   `json:"previous_grade,omitempty"`
	Version         string   `json:"version,omitempty"`
	PreviousVersion string   `json:"previous_version,omitempty"`
	ToolsAdded      []string `json:"tools_added,omitempty"`
	ToolsChanged    []string `json:"tools_changed,omitempty"`
	ToolsRemoved    []string `json:"tools_removed,omitempty"`
}

// CatalogTally counts the changes that a write made.
type CatalogTally map[ChangeKind]int

// catalogTx holds the catalogue's lock.
type catalogTx struct {
	db      *gorm.DB
	now     Instant
	seq     int64
	changes []CatalogChange
}

const rowsPerInsert = 100

func (s *Store) writeCatalog(ctx context.Context, tally CatalogTally, apply func(*catalogTx) error) error {
	tx := &catalogTx{now: At(s.now())}
	err := s.writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		tx.db = db
		if err := db.Raw("SELECT seq FROM catalog_state" + s.forUpdate()).Scan(&tx.seq).Error; err != nil {
			return err
		}
		if err := apply(tx); err != nil || len(tx.changes) == 0 {
			return err
		}
		if err := db.CreateInBatches(tx.changes, rowsPerInsert).Error; err != nil {
			return err
		}
		return db.Exec("UPDATE catalog_state SET seq = ?", tx.seq).Error
	})
	for _, change := range tx.changes {
		if err == nil && tally != nil {
			tally[change.Kind]++
		}
	}
	return err
}

func (tx *catalogTx) log(kind ChangeKind, server CatalogServer, detail ChangeDetail) {
	tx.seq++
	tx.changes = append(tx.changes, CatalogChange{Seq: tx.seq, Time: tx.now, Kind: kind,
		ServerID: server.ID, Name: server.Name, Source: server.Source, Detail: detail})
}

// PutCatalog stores entries whole, and logs those whose record differs from the
// stored one. An entry that was read from the store, and has been changed there
// since, is left as the other writer made it. The tally may be nil.
func (s *Store) PutCatalog(ctx context.Context, tally CatalogTally, entries ...CatalogEntry) error {
	return s.writeCatalog(ctx, tally, func(tx *catalogTx) error {
		for _, entry := range entries {
			if err := tx.put(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *catalogTx) put(entry CatalogEntry) error {
	server := entry.Server
	old, err := one[CatalogServer](tx.db.Where("id = ?", server.ID))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if server.Seq != 0 && server.Seq != old.Seq {
		return nil
	}
	if server.Digest, err = entry.digest(); err != nil {
		return err
	}
	server.SearchNames, server.SearchTools = entry.searchText()
	server.Seq = old.Seq
	server.Changed = old.Changed
	upsert := tx.db.Clauses(clause.OnConflict{UpdateAll: true})
	if server.Digest == old.Digest {
		return upsert.Create(&server).Error
	}
	kind := Added
	detail := ChangeDetail{Grade: server.Record.Grade, Version: server.Listing.Version}
	if old.ID != "" {
		kind = Updated
		detail.PreviousGrade = old.Record.Grade
		detail.PreviousVersion = old.Listing.Version
		if err := tx.clear(entry, &detail); err != nil {
			return err
		}
	}
	tx.log(kind, server, detail)
	server.Seq = tx.seq
	server.Changed = tx.now
	if err := upsert.Create(&server).Error; err != nil {
		return err
	}
	return tx.fill(entry)
}

// digest covers all that a reader would call a change, and not when it was last scanned.
func (e *CatalogEntry) digest() (string, error) {
	s := &e.Server
	parts := []any{s.Source, s.Listing, s.Profile, s.Record, s.ScannedURL}
	for i := range e.Tools {
		parts = append(parts, e.Tools[i].Fingerprint, e.Tools[i].Assessment)
	}
	text, err := json.Marshal(parts)
	return Digest(string(text)), err
}

// clear removes a server's tools and remotes, noting how the entry's tools differ.
func (tx *catalogTx) clear(entry CatalogEntry, detail *ChangeDetail) error {
	id := entry.Server.ID
	old, err := all[CatalogTool](tx.db.Select("name", "fingerprint").Where("server_id = ?", id))
	if err != nil {
		return err
	}
	before := make(map[string]string, len(old))
	for _, tool := range old {
		before[tool.Name] = tool.Fingerprint
	}
	for _, tool := range entry.Tools {
		if fingerprint, known := before[tool.Name]; !known {
			detail.ToolsAdded = append(detail.ToolsAdded, tool.Name)
		} else if fingerprint != tool.Fingerprint {
			detail.ToolsChanged = append(detail.ToolsChanged, tool.Name)
		}
		delete(before, tool.Name)
	}
	detail.ToolsRemoved = slices.Sorted(maps.Keys(before))
	return errors.Join(
		tx.db.Where("server_id = ?", id).Delete(&CatalogTool{}).Error,
		tx.db.Where("server_id = ?", id).Delete(&catalogRemote{}).Error,
	)
}

func (tx *catalogTx) fill(entry CatalogEntry) error {
	for _, remote := range entry.Server.Listing.Remotes {
		if err := tx.db.Clauses(clause.OnConflict{DoNothing: true}).Create(&catalogRemote{entry.Server.ID, remote.URL}).Error; err != nil {
			return err
		}
	}
	tools := slices.Clone(entry.Tools)
	for i := range tools {
		tools[i].ServerID = entry.Server.ID
		tools[i].Position = i
	}
	return tx.db.CreateInBatches(tools, rowsPerInsert).Error
}

// DeleteFromCatalog removes servers and logs that. Unknown ids are ignored.
func (s *Store) DeleteFromCatalog(ctx context.Context, tally CatalogTally, ids ...string) error {
	for batch := range slices.Chunk(ids, rowsPerInsert) {
		err := s.writeCatalog(ctx, tally, func(tx *catalogTx) error {
			servers, err := all[CatalogServer](tx.db.Where("id IN ?", batch).Order("id"))
			if err != nil {
				return err
			}
			for _, server := range servers {
				tx.log(Deleted, server, ChangeDetail{PreviousGrade: server.Record.Grade, PreviousVersion: server.Listing.Version})
			}
			return tx.db.Where("id IN ?", batch).Delete(&CatalogServer{}).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// CatalogHead returns the number of the newest change.
func (s *Store) CatalogHead(ctx context.Context) (seq int64, err error) {
	err = s.reader.WithContext(ctx).Raw("SELECT seq FROM catalog_state").Scan(&seq).Error
	return seq, err
}

// CatalogChangesAfter lists changes, oldest first.
func (s *Store) CatalogChangesAfter(ctx context.Context, seq int64, limit int) ([]CatalogChange, error) {
	return all[CatalogChange](s.reader.WithContext(ctx).Where("seq > ?", seq).Order("seq").Limit(limit))
}

// CatalogHistory lists one server's changes, newest first.
func (s *Store) CatalogHistory(ctx context.Context, serverID string, limit int) ([]CatalogChange, error) {
	return all[CatalogChange](s.reader.WithContext(ctx).Where("server_id = ?", serverID).Order("seq DESC").Limit(limit))
}
