package alerts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream/oauth"
)

const (
	noticeRetry    = 10 * time.Minute
	noticePatience = 24 * time.Hour
	noticesPerTurn = 32
)

func connectionEvent(team models.Team, server models.Server, connection models.Connection, owner string) event {
	data := facts{Team: team.Slug, Title: "The connection to " + quoted(server.Slug) + " has ended", Server: server.Slug, Member: owner,
		Error: connection.Trouble, URL: proxy.ConnectionPath(team.Slug, server.Slug)}
	whose := "The team's calls"
	if connection.MemberID != "" {
		whose = "The calls of " + quoted(owner)
	}
	data.Text = whose + " to it fail until it is connected again: " + inert(connection.Trouble, detailBytes) + "."
	return event{Type: connectionEnded, topic: models.ServersTopic, Timestamp: connection.Died.Time(), Data: data}
}

// findDeadConnections tells the team's channels of members' own connections. The
// death of a shared one shows as the server's health.
func (s *search) findDeadConnections() error {
	connections, err := s.store.Connections()
	told := s.memory.Dead
	s.memory.Dead = nil
	for _, connection := range connections {
		if connection.Died == 0 || connection.MemberID == "" {
			continue
		}
		s.memory.Dead = append(s.memory.Dead, connection.ID)
		if slices.Contains(told, connection.ID) {
			continue
		}
		server, serverErr := s.store.Server(connection.ServerID)
		owner, ownerErr := s.store.Member(connection.MemberID)
		if err := errors.Join(serverErr, ownerErr); err == nil {
			s.events = append(s.events, connectionEvent(s.team, server, connection, owner.Email))
		} else if !errors.Is(err, models.ErrNotFound) {
			return err
		}
	}
	return err
}

// TellOwners mails each dead connection's owner, who needs no channel for it.
func (e *Engine) TellOwners(ctx context.Context) error {
	dead, err := e.Store.ClaimDeathNotices(ctx, noticeRetry, noticesPerTurn)
	for _, connection := range dead {
		store := e.Store.Team(ctx, connection.TeamID)
		if e.Mailer != nil && e.Store.Now().Sub(connection.Died.Time()) < noticePatience {
			if failed := e.tellOwner(ctx, store, connection); failed != nil {
				e.Log.Warn("the owner of a dead connection could not be told yet", "connection", connection.ID, "error", failed)
				continue
			}
		}
		err = errors.Join(err, store.DeathNoticed(connection.ID))
	}
	return err
}

func (e *Engine) tellOwner(ctx context.Context, store *models.TeamStore, connection models.Connection) error {
	team, err := store.Info()
	server, serverErr := store.Server(connection.ServerID)
	members, membersErr := store.Members()
	client, clientErr := e.Store.OAuthApp(server)
	if err := errors.Join(err, serverErr, membersErr, clientErr); err != nil {
		return err
	}
	var recipients []string
	for _, member := range members {
		if member.Verified == 0 {
			continue // anyone can sign up under a stranger's address
		}
		able := member.Can(models.ManageServers)
		if member.ID == connection.MakerID && (able || connection.MemberID != "") {
			recipients = []string{member.Email}
			break
		}
		if able && connection.MemberID == "" {
			recipients = append(recipients, member.Email) // in case its maker can no longer mend it
		}
	}
	if len(recipients) == 0 {
		return nil
	}
	news := connectionEvent(team, server, connection, recipients[0])
	news.Data.URL = cmp.Or(e.PublicURL, strings.TrimSuffix(client.RedirectURI, oauth.CallbackPath)) + news.Data.URL
	message := e.Mailer.compose(recipients, connection.ID, news.Timestamp, news.Data.Title,
		news.Data.Text+"\n\n"+news.Data.URL+"\n\nYou get this because you can connect it again, in the team "+team.Slug+".\n")
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return e.Mailer.send(ctx, message)
}
