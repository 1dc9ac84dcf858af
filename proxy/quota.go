package proxy

import (
	"time"

	"toolgate/billing"
	"toolgate/models"
)

// quota returns the call quota of the team's plan, or nil without plans. A change of
// plan makes a new snapshot, so only the clock can outdate the one that is kept.
func (s *snapshot) quota(plans billing.Plans, now time.Time) *models.Quota {
	if plans == nil {
		return nil
	}
	allowance := s.allowance.Load()
	if allowance == nil || !now.Before(allowance.Until) {
		allowance = plans.Allowance(s.Billing, now)
		s.allowance.Store(allowance)
	}
	return &allowance.Quota
}
