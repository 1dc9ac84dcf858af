package proxy

import (
	"context"

	"toolgate/models"
	"toolgate/proxy/discovery"
	"toolgate/proxy/site"
)

// This file keeps released names usable. New code uses the names that they point to.

// Site is now in package site.
type Site = site.Site

// PathPrefix is now in package site.
const PathPrefix = site.PathPrefix

// HubPath forwards to package site.
func HubPath(teamSlug string) string { return site.HubPath(teamSlug) }

// RelayPath forwards to package site.
func RelayPath(teamSlug, serverSlug string) string { return site.RelayPath(teamSlug, serverSlug) }

// ApprovalPath forwards to package site.
func ApprovalPath(teamSlug, approvalID string) string { return site.ApprovalPath(teamSlug, approvalID) }

// ConnectionPath forwards to package site.
func ConnectionPath(teamSlug, serverSlug string) string {
	return site.ConnectionPath(teamSlug, serverSlug)
}

// NamesNoTeam forwards to package site.
func NamesNoTeam(path string) bool { return site.NamesNoTeam(path) }

// Discovered is now discovery.Result.
type Discovered = discovery.Result

// Discover forwards to Discovery().
func (p *Proxy) Discover(ctx context.Context, teamID string, transport models.Transport, endpoint models.Endpoint) (*Discovered, error) {
	return p.discovery.Discover(ctx, teamID, transport, endpoint)
}

// ProbeAuth forwards to Discovery().
func (p *Proxy) ProbeAuth(ctx context.Context, found *Discovered) { p.discovery.ProbeAuth(ctx, found) }

// FindNeeds forwards to Discovery().
func (p *Proxy) FindNeeds(ctx context.Context, found *Discovered, earlier models.Profile) {
	p.discovery.FindNeeds(ctx, found, earlier)
}

// Refresh forwards to Discovery().
func (p *Proxy) Refresh(ctx context.Context, teamID, serverID string) (models.ToolChanges, error) {
	return p.discovery.Refresh(ctx, teamID, serverID)
}

// RefreshFor forwards to Discovery().
func (p *Proxy) RefreshFor(ctx context.Context, server models.Server, memberID string) (models.ToolChanges, error) {
	return p.discovery.RefreshFor(ctx, server, memberID)
}

// Connected forwards to Discovery().
func (p *Proxy) Connected(ctx context.Context, connection models.Connection) error {
	return p.discovery.Connected(ctx, connection)
}
