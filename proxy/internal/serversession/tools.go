package serversession

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/budget"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	// listInterval is the least time between two lists that one session's announcements cause.
	listInterval = time.Second
	// listTimeout ends a list for which the server sends only keep-alives.
	listTimeout = 45 * time.Second
)

// ToolsChanged lists the tools of a session in which the server has announced a change.
// Discovery opens a session of its own, and would not see what was turned on in this one.
func (s *Session) ToolsChanged(owner *Owner, session upstream.Session) {
	owner.OnToolsChanged()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing != nil {
		s.listAgain = true
	} else if session.ID != "" && !s.forgotten {
		s.startListing(owner, session)
	}
}

// startListing must be called with the mutex held.
func (s *Session) startListing(owner *Owner, session upstream.Session) {
	delay := listInterval - time.Since(s.listed)
	done := make(chan struct{})
	ctx, stop := context.WithCancel(s.pool.jobs.Context())
	s.stopListing = stop
	started := s.pool.jobs.Go("list a session's tools", func(context.Context) {
		defer stop()
		defer close(done)
		defer s.endListing(owner, session)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		if err := s.pool.storeTools(ctx, owner, session); err != nil && ctx.Err() == nil {
			s.pool.log.Warn("a session's tools could not be listed", "server", owner.ServerID, "error", err)
		}
	})
	if started {
		s.listing = done
	}
}

func (s *Session) endListing(owner *Owner, session upstream.Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listing = nil
	s.listed = time.Now()
	if s.listAgain && !s.forgotten {
		s.listAgain = false
		s.startListing(owner, session)
	}
}

// Listing returns a channel that is closed once an owner's session has been listed, or nil if that is not under way.
func (p *Pool) Listing(owner *Owner) <-chan struct{} {
	p.mu.Lock()
	known := p.byTeam[owner.TeamID][owner.markName()]
	p.mu.Unlock()
	if known == nil {
		return nil
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	return known.listing
}

// Tools names the tools that the server has turned on in an owner's session.
func (p *Pool) Tools(ctx context.Context, owner *Owner) ([]string, error) {
	stored, err := load(p.store.Team(ctx, owner.TeamID), owner.markName())
	return stored.Tools, err
}

// storeTools stores a session's own tools for review like any new ones, and their names with the session.
func (p *Pool) storeTools(ctx context.Context, owner *Owner, session upstream.Session) error {
	ctx, release := context.WithTimeout(ctx, listTimeout)
	defer release()
	own, names, err := p.listOwnTools(budget.ForRequest(ctx), owner, session)
	if err != nil {
		return err
	}
	sync := models.ToolSync{ServerID: owner.ServerID, Seen: own, MaxTools: owner.MaxTools, InSession: true}
	sync.Plan, err = p.store.Team(ctx, owner.TeamID).PlanToolSync(sync)
	if err != nil {
		return fmt.Errorf("comparing the session's tools: %w", err)
	}
	return p.store.Write(ctx, owner.TeamID, func(tx *models.TeamTx) error {
		stored, err := load(&tx.TeamStore, owner.markName())
		if err != nil || stored.Session != session {
			return err
		}
		refusal, err := tx.SyncToolsThatFit(sync)
		if err != nil {
			return fmt.Errorf("storing the session's tools: %w", err)
		}
		if refusal != nil {
			p.log.Warn("a session's new tools are left out", "server", owner.ServerID, "error", refusal)
		}
		if slices.Equal(stored.Tools, names) {
			return nil
		}
		stored.Tools = names
		if err := save(tx, owner, stored); err != nil {
			return err
		}
		return tx.MarkToolsChanged(owner.ServerID)
	})
}

// listOwnTools returns the session's tools that discovery has not found.
func (p *Pool) listOwnTools(ctx context.Context, owner *Owner, session upstream.Session) (own []models.Tool, names []string, err error) {
	list, err := p.upstream.List(ctx, owner.Target, session, upstream.Call{Method: wire.ListTools}, "tools", owner.MaxTools)
	if err != nil {
		return nil, nil, err
	}
	stored, err := p.store.Team(ctx, owner.TeamID).ToolSummaries(owner.ServerID)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the server's tools: %w", err)
	}
	skipped := map[string]bool{}
	for _, tool := range stored {
		skipped[tool.Name] = !tool.SessionOnly
	}
	for _, definition := range list.Items[:min(len(list.Items), owner.MaxTools)] {
		if skipped[wire.AsObject(definition).Text("name")] {
			continue
		}
		if tool, err := models.ClassifyTool(definition); err == nil {
			skipped[tool.Name] = true
			own = append(own, tool)
			names = append(names, tool.Name)
		}
	}
	return own, names, nil
}
