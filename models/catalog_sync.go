package models

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm"
)

// SyncProgress is how far the reading of a registry has come.
type SyncProgress struct {
	Registry string `json:"registry"`
	// Pass is the listing under way, or nil.
	Pass *SyncPass `json:"pass"`
	// Read is when the last finished listing began, and ReadInFull the last that asked for everything.
	Read       Instant `json:"read"`
	ReadInFull Instant `json:"read_in_full"`
	// Finished is when a sync last ended with its scans done.
	Finished Instant `json:"finished"`
	// NotBefore holds the daily sync back after a failure.
	NotBefore Instant `json:"not_before"`
}

// SyncPass is one walk through a registry's pages.
type SyncPass struct {
	Started Instant `json:"started"`
	// Since is zero when everything is asked for.
	Since   Instant `json:"since"`
	Cursor  string  `json:"cursor"`
	Entries int     `json:"entries"`
	Skipped int     `json:"skipped"`
}

// HoldCatalogSync takes or renews the right to sync, which one process has at a time.
func (s *Store) HoldCatalogSync(ctx context.Context, holder string, life time.Duration) (bool, error) {
	now := s.now()
	result := s.writer.WithContext(ctx).Exec("UPDATE catalog_state SET holder = ?, held_until = ? WHERE holder = ? OR held_until <= ?",
		holder, At(now.Add(life)), holder, At(now))
	return result.RowsAffected == 1, result.Error
}

// ReleaseCatalogSync gives the right up, if the holder still has it.
func (s *Store) ReleaseCatalogSync(ctx context.Context, holder string) error {
	return s.writer.WithContext(ctx).Exec("UPDATE catalog_state SET holder = '', held_until = 0 WHERE holder = ?", holder).Error
}

// SyncProgress reads what the last sync left.
func (s *Store) SyncProgress(ctx context.Context) (progress SyncProgress, err error) {
	var text string
	if err := s.reader.WithContext(ctx).Raw("SELECT progress FROM catalog_state").Scan(&text).Error; err != nil {
		return progress, err
	}
	err = json.Unmarshal([]byte(text), &progress)
	return progress, err
}

// SaveSyncProgress returns ErrNotFound if another process has taken over.
func (s *Store) SaveSyncProgress(ctx context.Context, holder string, progress SyncProgress) error {
	text, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	return touched(s.writer.WithContext(ctx).Exec("UPDATE catalog_state SET progress = ? WHERE holder = ?", string(text), holder))
}

func (s *Store) editCatalog(ctx context.Context) *gorm.DB {
	return s.writer.WithContext(ctx).Model(&CatalogServer{})
}

func catalogIDs(query *gorm.DB) (ids []string, err error) {
	err = query.Model(&CatalogServer{}).Pluck("id", &ids).Error
	return ids, err
}

// MarkListed notes that the registry still names these servers.
func (s *Store) MarkListed(ctx context.Context, ids []string, at Instant) error {
	return s.editCatalog(ctx).Where("id IN ?", ids).Update("listed", at).Error
}

// UnlistedSince returns the ids of registry entries that have not been named since a time.
func (s *Store) UnlistedSince(ctx context.Context, at Instant) ([]string, error) {
	return catalogIDs(s.reader.WithContext(ctx).Where("origin = ? AND listed < ?", FromRegistry, at))
}

// CatalogIDsFrom returns the ids of what was imported from a source.
func (s *Store) CatalogIDsFrom(ctx context.Context, source string) ([]string, error) {
	return catalogIDs(s.reader.WithContext(ctx).Where("origin = ? AND source = ?", FromImport, source))
}

// ClassifiedBefore returns ids of servers whose record an older classifier made.
func (s *Store) ClassifiedBefore(ctx context.Context, version, limit int) ([]string, error) {
	return catalogIDs(s.reader.WithContext(ctx).Where("classifier < ?", version).Limit(limit))
}

// DueScans lists, with only id and host, the open servers not tried since a
// time, the longest wait first. Hosts that asked to be left alone are left out.
func (s *Store) DueScans(ctx context.Context, triedBefore Instant) ([]CatalogServer, error) {
	return all[CatalogServer](s.reader.WithContext(ctx).Select("id", "scan_host").Where("scan_url <> '' AND tried <= ?", triedBefore).
		Where("scan_host NOT IN (SELECT scan_host FROM catalog_servers WHERE not_before > ?)", At(s.now())).Order("tried, id"))
}

// LeaveHostAlone keeps scans away from a host until a time.
func (s *Store) LeaveHostAlone(ctx context.Context, host string, until Instant) error {
	return s.editCatalog(ctx).Where("scan_host = ?", host).Update("not_before", until).Error
}
