package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models"
	"toolgate/proxy/site"
	"toolgate/proxy/upstream/oauth"
)

const (
	noticeRetry   = 10 * time.Minute
	maxNoticeAge  = 24 * time.Hour
	noticesPerRun = 32
)

func connectionEvent(team models.Team, server models.Server, connection models.Connection, owner string) event {
	data := eventData{Team: team.Slug, Title: "The connection to " + quoted(server.Slug) + " has ended", Server: server.Slug, Member: owner,
		Error: connection.Trouble, URL: site.ConnectionPath(team.Slug, server.Slug)}
	whose := "The team's calls"
	if connection.MemberID != "" {
		whose = "The calls of " + quoted(owner)
	}
	data.Text = whose + " to it fail until it is connected again: " + neutralize(connection.Trouble, detailBytes) + "."
	return event{Type: connectionEnded, topic: models.ServersTopic, Timestamp: connection.Died.Time(), Data: data}
}

// findDeadConnections tells the team's channels of members' own connections. The
// death of a shared one shows as the server's health.
func (s *search) findDeadConnections() error {
	connections, err := s.store.Connections()
	if err != nil {
		return fmt.Errorf("list connections: %w", err)
	}
	reported := s.state.Dead
	s.state.Dead = nil
	for _, connection := range connections {
		if connection.Died == 0 || connection.MemberID == "" {
			continue
		}
		s.state.Dead = append(s.state.Dead, connection.ID)
		if slices.Contains(reported, connection.ID) {
			continue
		}
		// The server or the member may have been removed meanwhile.
		if err := s.addDeadConnection(connection); err != nil && !errors.Is(err, models.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s *search) addDeadConnection(connection models.Connection) error {
	server, err := s.store.Server(connection.ServerID)
	if err != nil {
		return fmt.Errorf("load server: %w", err)
	}
	owner, err := s.store.Member(connection.MemberID)
	if err != nil {
		return fmt.Errorf("load member: %w", err)
	}
	s.events = append(s.events, connectionEvent(s.team, server, connection, owner.Email))
	return nil
}

// NotifyOwners mails each dead connection's owner, who needs no channel for it.
func (e *Engine) NotifyOwners(ctx context.Context) error {
	// Notices that were claimed before an error are still sent.
	dead, err := e.Store.ClaimExpiryNotices(ctx, noticeRetry, noticesPerRun)
	for _, connection := range dead {
		store := e.Store.Team(ctx, connection.TeamID)
		if e.Mailer != nil && e.Store.Now().Sub(connection.Died.Time()) < maxNoticeAge {
			if failed := e.notifyOwner(ctx, store, connection); failed != nil {
				e.Log.Warn("the owner of a broken connection could not be notified yet", "connection", connection.ID, "error", failed)
				continue
			}
		}
		err = errors.Join(err, store.MarkExpiryNoticeSent(connection.ID))
	}
	return err
}

func (e *Engine) notifyOwner(ctx context.Context, store *models.TeamStore, connection models.Connection) error {
	team, err := store.Info()
	if err != nil {
		return fmt.Errorf("load team: %w", err)
	}
	server, err := store.Server(connection.ServerID)
	if err != nil {
		return fmt.Errorf("load server: %w", err)
	}
	members, err := store.Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	client, err := e.Store.OAuthApp(server)
	if err != nil {
		return fmt.Errorf("unseal OAuth client: %w", err)
	}
	recipients := whoCanReconnect(connection, members)
	if len(recipients) == 0 {
		return nil
	}
	alert := connectionEvent(team, server, connection, recipients[0])
	link := cmp.Or(e.PublicURL, strings.TrimSuffix(client.RedirectURI, oauth.CallbackPath)) + alert.Data.URL
	text := alert.Data.Text + "\n\n" + link + "\n\nYou are receiving this because you can reconnect it, in the team " + team.Slug + ".\n"
	var messages []*gomail.Msg
	for _, recipient := range recipients {
		messages = append(messages, e.Mailer.compose(recipient, connection.ID, alert.Timestamp, alert.Data.Title, text))
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	failures := e.Mailer.sendEach(ctx, messages...)
	if slices.Contains(failures, nil) {
		return nil // one person who can reconnect it is enough, and a retry would mail them again
	}
	return errors.Join(failures...)
}

// whoCanReconnect returns the address of whoever made a connection. If that member can
// no longer connect for the team, it returns those of all who can.
func whoCanReconnect(connection models.Connection, members []models.Member) []string {
	shared := connection.MemberID == ""
	var admins []string
	for _, member := range members {
		if member.Verified == 0 {
			continue // anyone can sign up under a stranger's address
		}
		admin := member.Can(models.ManageServers)
		if member.ID == connection.MakerID && (admin || !shared) {
			return []string{member.Email}
		}
		if admin && shared {
			admins = append(admins, member.Email)
		}
	}
	return admins
}
