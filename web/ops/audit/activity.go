package audit

import (
	"context"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Activity sums up the team's records over "day", "week" or "month".
func (s *Service) Activity(ctx context.Context, actor core.Actor, over string) (models.Activity, error) {
	if err := actor.Require(models.SeeAllCalls); err != nil {
		return models.Activity{}, err
	}
	switch store := core.Read(ctx, s.store, actor); over {
	case "", "day":
		return store.Activity(time.Hour, 24)
	case "week":
		return store.Activity(24*time.Hour, 7)
	case "month":
		return store.Activity(24*time.Hour, 30)
	}
	return models.Activity{}, core.Invalidf("over", "The overview covers a day, a week or a month.")
}
