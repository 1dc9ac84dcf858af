package models

import (
	"context"
	"time"

	"toolgate/models/catalog"
	"toolgate/models/ledger"
	"toolgate/proxy/wire"
)

// This file keeps released names usable. New code uses the names that they point to.

// Types that are now in package ledger.
type (
	Ledger         = ledger.Ledger
	LedgerLimits   = ledger.Limits
	Entry          = ledger.Entry
	Receipt        = ledger.Receipt
	Result         = ledger.Result
	Ask            = ledger.ApprovalRequest
	FlowCheck      = ledger.FlowCheck
	Quota          = ledger.Quota
	PolicyVersions = ledger.PolicyVersions
)

// Constants that are now in package ledger.
const (
	FloodRule = ledger.FloodRule
	QuotaRule = ledger.QuotaRule
)

// Errors that are now in package ledger.
var (
	ErrStale = ledger.ErrStale
	ErrGone  = ledger.ErrClientGone
)

// Keeping is now RecordSettings.
type Keeping = RecordSettings

// SetKeeping is now SetRecordSettings.
func (tx *TeamTx) SetKeeping(keeping Keeping) error { return tx.SetRecordSettings(keeping) }

// SeeTool is now ClassifyTool.
func SeeTool(definition wire.Value) (Tool, error) { return ClassifyTool(definition) }

// Holding returns the LIKE pattern of texts that contain this one.
func Holding(text string) string { return likePattern(text) }

// StirredAlertWatches is now DueAlertWatches.
func (s *Store) StirredAlertWatches(ctx context.Context) ([]AlertWatch, error) {
	return s.DueAlertWatches(ctx)
}

// RestConnection is now BackOffConnection.
func (t *TeamStore) RestConnection(connection Connection, reason string, rest time.Duration) error {
	return t.BackOffConnection(connection, reason, rest)
}

// KillConnection is now ExpireConnection.
func (tx *TeamTx) KillConnection(connection Connection, why string) error {
	return tx.ExpireConnection(connection, why)
}

// ClaimDeathNotices is now ClaimExpiryNotices.
func (s *Store) ClaimDeathNotices(ctx context.Context, retry time.Duration, limit int) ([]Connection, error) {
	return s.ClaimExpiryNotices(ctx, retry, limit)
}

// DeathNoticed is now MarkExpiryNoticeSent.
func (t *TeamStore) DeathNoticed(id string) error { return t.MarkExpiryNoticeSent(id) }

// WithoutValues shortens a reason in the first release's wording. Use Record.ReasonWithoutValues.
func WithoutValues(reason string) string { return (&Record{Reason: reason}).ReasonWithoutValues() }

// Types that are now in package catalog.
type (
	CatalogServer  = catalog.Server
	CatalogTool    = catalog.Tool
	CatalogEntry   = catalog.Entry
	CatalogChange  = catalog.Change
	CatalogTally   = catalog.Tally
	CatalogQuery   = catalog.Query
	CatalogResults = catalog.Results
	CatalogSize    = catalog.Size
	Origin         = catalog.Origin
	Listing        = catalog.Listing
	Remote         = catalog.Remote
	Package        = catalog.Package
	ChangeKind     = catalog.ChangeKind
	ChangeDetail   = catalog.ChangeDetail
	ToolHit        = catalog.ToolHit
	SyncProgress   = catalog.SyncProgress
	SyncPass       = catalog.SyncPass
)

// Constants that are now in package catalog.
const (
	FromRegistry = catalog.FromRegistry
	FromImport   = catalog.FromImport
	Added        = catalog.Added
	Updated      = catalog.Updated
	Deleted      = catalog.Deleted
)

// CatalogID forwards to catalog.ServerID.
func CatalogID(origin Origin, source, name string) string {
	return catalog.ServerID(origin, source, name)
}

// ToolSlug forwards to catalog.ToolSlug.
func ToolSlug(name string) string { return catalog.ToolSlug(name) }

// CatalogIndex is a catalog.Index that takes the whole Store.
type CatalogIndex struct{ index catalog.Index }

// Refresh forwards to catalog.Index.
func (x *CatalogIndex) Refresh(ctx context.Context, store *Store) error {
	return x.index.Refresh(ctx, store.Catalog())
}

// Search forwards to catalog.Index.
func (x *CatalogIndex) Search(ctx context.Context, store *Store, query CatalogQuery) (CatalogResults, error) {
	return x.index.Search(ctx, store.Catalog(), query)
}

// PutCatalog forwards to Catalog().Put.
func (s *Store) PutCatalog(ctx context.Context, tally CatalogTally, entries ...CatalogEntry) error {
	return s.Catalog().Put(ctx, tally, entries...)
}

// DeleteFromCatalog forwards to Catalog().Delete.
func (s *Store) DeleteFromCatalog(ctx context.Context, tally CatalogTally, ids ...string) error {
	return s.Catalog().Delete(ctx, tally, ids...)
}

// CatalogHead forwards to Catalog().LastChange.
func (s *Store) CatalogHead(ctx context.Context) (int64, error) {
	return s.Catalog().LastChange(ctx)
}

// CatalogChangesAfter forwards to Catalog().ChangesAfter.
func (s *Store) CatalogChangesAfter(ctx context.Context, seq int64, limit int) ([]CatalogChange, error) {
	return s.Catalog().ChangesAfter(ctx, seq, limit)
}

// CatalogHistory forwards to Catalog().History.
func (s *Store) CatalogHistory(ctx context.Context, serverID string, limit int) ([]CatalogChange, error) {
	return s.Catalog().History(ctx, serverID, limit)
}

// CatalogServer forwards to Catalog().Server.
func (s *Store) CatalogServer(ctx context.Context, id string) (CatalogServer, error) {
	return s.Catalog().Server(ctx, id)
}

// CatalogServers forwards to Catalog().Servers.
func (s *Store) CatalogServers(ctx context.Context, ids []string) (map[string]CatalogServer, error) {
	return s.Catalog().Servers(ctx, ids)
}

// CatalogServersAfter forwards to Catalog().ServersAfter.
func (s *Store) CatalogServersAfter(ctx context.Context, id string, limit int) ([]CatalogServer, error) {
	return s.Catalog().ServersAfter(ctx, id, limit)
}

// CatalogTools forwards to Catalog().Tools.
func (s *Store) CatalogTools(ctx context.Context, serverID string) ([]CatalogTool, error) {
	return s.Catalog().Tools(ctx, serverID)
}

// CatalogToolSummaries forwards to Catalog().ToolSummaries.
func (s *Store) CatalogToolSummaries(ctx context.Context, serverID string) ([]CatalogTool, error) {
	return s.Catalog().ToolSummaries(ctx, serverID)
}

// CatalogTool forwards to Catalog().Tool.
func (s *Store) CatalogTool(ctx context.Context, serverID, slug string) (CatalogTool, error) {
	return s.Catalog().Tool(ctx, serverID, slug)
}

// RegistryNameByURL forwards to Catalog().RegistryNameByURL.
func (s *Store) RegistryNameByURL(ctx context.Context, address string) (string, error) {
	return s.Catalog().RegistryNameByURL(ctx, address)
}

// HoldCatalogSync forwards to Catalog().LockSync.
func (s *Store) HoldCatalogSync(ctx context.Context, holder string, life time.Duration) (bool, error) {
	return s.Catalog().LockSync(ctx, holder, life)
}

// ReleaseCatalogSync forwards to Catalog().UnlockSync.
func (s *Store) ReleaseCatalogSync(ctx context.Context, holder string) error {
	return s.Catalog().UnlockSync(ctx, holder)
}

// SyncProgress forwards to Catalog().SyncProgress.
func (s *Store) SyncProgress(ctx context.Context) (SyncProgress, error) {
	return s.Catalog().SyncProgress(ctx)
}

// SaveSyncProgress forwards to Catalog().SaveSyncProgress.
func (s *Store) SaveSyncProgress(ctx context.Context, holder string, progress SyncProgress) error {
	return s.Catalog().SaveSyncProgress(ctx, holder, progress)
}

// MarkListed forwards to Catalog().MarkListed.
func (s *Store) MarkListed(ctx context.Context, ids []string, at Instant) error {
	return s.Catalog().MarkListed(ctx, ids, at)
}

// UnlistedSince forwards to Catalog().UnlistedSince.
func (s *Store) UnlistedSince(ctx context.Context, at Instant) ([]string, error) {
	return s.Catalog().UnlistedSince(ctx, at)
}

// CatalogIDsFrom forwards to Catalog().ImportedFrom.
func (s *Store) CatalogIDsFrom(ctx context.Context, source string) ([]string, error) {
	return s.Catalog().ImportedFrom(ctx, source)
}

// ClassifiedBefore forwards to Catalog().ClassifiedBefore.
func (s *Store) ClassifiedBefore(ctx context.Context, version, limit int) ([]string, error) {
	return s.Catalog().ClassifiedBefore(ctx, version, limit)
}

// DueScans forwards to Catalog().DueScans.
func (s *Store) DueScans(ctx context.Context, triedBefore Instant) ([]CatalogServer, error) {
	return s.Catalog().DueScans(ctx, triedBefore)
}

// LeaveHostAlone forwards to Catalog().PostponeHost.
func (s *Store) LeaveHostAlone(ctx context.Context, host string, until Instant) error {
	return s.Catalog().PostponeHost(ctx, host, until)
}

// NoteAgentSeen notes a contact, and the client if it said who it is. New code uses NoteContacts.
func (tx *TeamTx) NoteAgentSeen(id, client string) error {
	// Updates skips a struct's empty fields, which keeps the client last named.
	return scopedWrite[Agent](tx).Where("id = ?", id).Updates(&Agent{LastSeen: At(tx.Now), LastClient: Storable(client, 100)}).Error
}
