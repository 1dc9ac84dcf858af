package audit

import (
	"context"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Activity is ActivityIn for UTC.
func (s *Service) Activity(ctx context.Context, actor core.Actor, over string) (models.Activity, error) {
	return s.ActivityIn(ctx, actor, time.UTC, over)
}

// ActivityIn sums up the team's calls over "day", "week" or "month", by the hours or days of a zone.
func (s *Service) ActivityIn(ctx context.Context, actor core.Actor, zone *time.Location, over string) (models.Activity, error) {
	if err := actor.Require(models.SeeAllCalls); err != nil {
		return models.Activity{}, err
	}
	switch store := core.Read(ctx, s.store, actor); over {
	case "", "day":
		return store.ActivityIn(zone, time.Hour, 24)
	case "week":
		return store.ActivityIn(zone, 24*time.Hour, 7)
	case "month":
		return store.ActivityIn(zone, 24*time.Hour, 30)
	}
	return models.Activity{}, core.Invalidf("over", "The overview covers a day, a week or a month.")
}
