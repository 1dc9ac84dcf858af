package audit

import (
	"context"
	"net/url"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// AdminFilterKeys names the query parameters that filter the admin log.
func AdminFilterKeys() []string { return []string{"q", "from", "until", "tz", "actor", "action"} }

// AdminFilterOf reads those parameters. After an error it returns what it could read, for a page to show again.
func (s *Service) AdminFilterOf(query url.Values) (filter models.AdminFilter, err error) {
	text := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	filter = models.AdminFilter{Search: text("q"), Actor: text("actor"), Action: text("action")}
	if filter.From, filter.Until, err = timeRangeOf(query, s.store.Now()); err != nil {
		return filter, err
	}
	return filter, checkSearch(filter.Search)
}

// AdminLog is SearchAdminLog without a filter.
func (s *Service) AdminLog(ctx context.Context, actor core.Actor, before int64, limit int) ([]models.AdminEvent, error) {
	events, _, err := s.SearchAdminLog(ctx, actor, models.AdminFilter{}, before, limit)
	return events, err
}

// SearchAdminLog lists changes to the team, newest first, from below a seq if it is set.
// next is the seq below which the following page starts, or 0 on the last.
func (s *Service) SearchAdminLog(
	ctx context.Context,
	actor core.Actor,
	filter models.AdminFilter,
	before int64,
	limit int,
) (events []models.AdminEvent, next int64, err error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, 0, err
	}
	if limit < 1 {
		return nil, 0, nil
	}
	events, err = core.Read(ctx, s.store, actor).SearchAdminEvents(filter, before, limit+1)
	if err != nil || len(events) <= limit {
		return events, 0, err
	}
	return events[:limit], events[limit-1].Seq, nil
}

// AdminNames lists the actors and the actions that a filter of the admin log can name.
func (s *Service) AdminNames(ctx context.Context, actor core.Actor) (actors, actions []string, err error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, nil, err
	}
	return core.Read(ctx, s.store, actor).AdminNames()
}
