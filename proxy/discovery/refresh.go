package discovery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/budget"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/upstream"
)

// Refresh discovers a registered server again and compares its tools with their pins. A
// failure changes nothing but the server's health. A personal server is left alone: it
// is discovered whenever a member connects, or an agent lists its tools.
func (s *Service) Refresh(ctx context.Context, teamID, serverID string) (models.ToolChanges, error) {
	return s.refresh(ctx, route.Key{TeamID: teamID, ServerID: serverID}, false)
}

// RefreshFor is Refresh at a member's request, through their own connection if the server is personal.
func (s *Service) RefreshFor(ctx context.Context, server models.Server, memberID string) (models.ToolChanges, error) {
	return s.refresh(ctx, route.KeyOf(&server, memberID), true)
}

// Connected is Refresh through a connection that has just been made.
func (s *Service) Connected(ctx context.Context, connection models.Connection) error {
	_, err := s.refresh(ctx, route.Key{TeamID: connection.TeamID, ServerID: connection.ServerID, MemberID: connection.MemberID}, false)
	return err
}

func (s *Service) refresh(ctx context.Context, key route.Key, requested bool) (changes models.ToolChanges, err error) {
	store := s.config.Store.Team(ctx, key.TeamID)
	stored, err := store.Server(key.ServerID)
	if err != nil {
		return changes, fmt.Errorf("loading the server: %w", err)
	}
	if stored.Transport == models.Builtin {
		return s.refreshBuiltin(ctx, stored)
	}
	connections, err := store.ConnectionsTo(key.ServerID)
	if err != nil {
		return changes, fmt.Errorf("loading the server's connections: %w", err)
	}
	routes, _ := route.Load(s.config.Store, s.config.Upstream, stored, connections) // For explains the failure
	target, err := routes.For(key.MemberID)
	if err != nil {
		return changes, err
	}
	ctx, release := context.WithCancel(ctx)
	defer release()
	found, err := s.discover(budget.ForRequest(ctx), key.TeamID, target)
	if ctx.Err() != nil {
		return changes, ctx.Err()
	}
	if err != nil {
		s.reportDiscovery(ctx, key, err)
		return changes, err
	}
	s.FindNeeds(ctx, found, stored.Profile)
	// Members can be shown different tools, so one's list does not take another's away.
	found.Complete = found.Complete && (!stored.Personal || requested || len(connections) == 1)
	done, err := s.WaitForRoom(ctx, found.Tools, 0)
	if err != nil {
		return changes, err
	}
	defer done()
	s.inTurn(key.TeamID, func() { err = found.Plan(store, stored, stored.Undiscovered) })
	if err != nil {
		return changes, err
	}
	err = s.config.Store.Write(ctx, key.TeamID, func(tx *models.TeamTx) (err error) {
		changes, err = s.storeRefresh(tx, found, stored, key.MemberID)
		return err
	})
	if full, ok := errors.AsType[*models.ToolLimitError](err); ok {
		return changes, s.storeWhatFits(ctx, key, found.toolSync(stored, false), full)
	}
	s.reportDiscovery(ctx, key, nil)
	return changes, err
}

// storeWhatFits still holds changed tools for review, and returns why the new ones are missing.
func (s *Service) storeWhatFits(ctx context.Context, key route.Key, sync models.ToolSync, full *models.ToolLimitError) error {
	err := s.config.Store.Write(ctx, key.TeamID, func(tx *models.TeamTx) error {
		_, err := tx.SyncToolsThatFit(sync)
		return err
	})
	if err != nil {
		return fmt.Errorf("storing the changed tools: %w", err)
	}
	what := "lists more than can be stored. " + strings.TrimSuffix(full.Error(), ".")
	failure := &upstream.Failure{Cause: upstream.TooMany, What: what}
	s.reportDiscovery(ctx, key, failure)
	return failure
}

// reportDiscovery is stricter than ReportExchange: a server that cannot be listed is down, unless it
// is just not connected, or asks Toolgate to slow down. Its calls may well go through then.
func (s *Service) reportDiscovery(ctx context.Context, key route.Key, err error) {
	if upstream.AsFailure(err).Status == http.StatusTooManyRequests {
		return
	}
	if health, detail := healthAfter(err); health != "" {
		s.setHealth(ctx, key, health, detail)
	} else if upstream.AsFailure(err).Cause != upstream.Disconnected {
		s.setHealth(ctx, key, models.Down, err.Error())
	}
}

func (s *Service) storeRefresh(
	tx *models.TeamTx,
	found *Result,
	asked models.Server,
	memberID string,
) (changes models.ToolChanges, err error) {
	latest, err := tx.Server(asked.ID)
	if err != nil {
		return changes, fmt.Errorf("loading the server: %w", err)
	}
	// What was found belongs to the old address if the server has moved meanwhile.
	if !bytes.Equal(latest.SealedEndpoint, asked.SealedEndpoint) {
		return changes, nil
	}
	if err := s.storeTransport(tx, &latest, found.Transport); err != nil {
		return changes, fmt.Errorf("storing the server's transport: %w", err)
	}
	found.Profile.Auth = cmp.Or(found.Profile.Auth, latest.Profile.Auth)
	mayReview := true
	if memberID != "" {
		member, err := tx.Member(memberID)
		if err != nil {
			return changes, fmt.Errorf("loading the member: %w", err)
		}
		mayReview = member.Can(models.EditPolicies)
	}
	if !mayReview {
		// Everyone's agents read the instructions, and nobody reviews them.
		found.Profile.Instructions = ""
		if len(latest.Profile.Revisions()) > 0 {
			found.Profile = latest.Profile
		}
	}
	return found.Store(tx, latest, latest.Undiscovered && mayReview)
}

func (s *Service) storeTransport(tx *models.TeamTx, server *models.Server, transport models.Transport) error {
	if server.Transport == transport {
		return nil
	}
	endpoint, err := s.config.Store.Endpoint(*server)
	if err != nil {
		return err
	}
	server.Transport = transport
	return tx.MoveServer(server, endpoint)
}
