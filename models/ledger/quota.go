package ledger

import (
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy"
)

// QuotaRule is the rule of a record whose call the team's plan had no room for.
const QuotaRule = "quota"

// quotaWindow is longer than any period, so that only a new period frees room.
const quotaWindow = 366 * 24 * time.Hour

// Quota is how many calls a team may have forwarded in one period.
type Quota struct {
	// Period names the counter, as "2031-05" would.
	Period string
	Ends   time.Time
	Calls  int64
	// Reason is what the agent is told when none is left.
	Reason string
}

func quotaKey(period string) string { return "quota " + period }

// QuotaUsed returns the number of calls that were forwarded in a period, given a way to read a counter.
func QuotaUsed(period string, now time.Time, read func(key string) (*policy.Window, error)) (int64, error) {
	window, err := read(quotaKey(period))
	if err != nil {
		return 0, err
	}
	return window.Used(now, quotaWindow).IntPart(), nil
}

// charges costs a call one from the period's counter.
func (q *Quota) charges() []policy.Charge {
	limit := policy.Limit{Window: quotaWindow, Max: decimal.NewFromInt(q.Calls)}
	return []policy.Charge{{Limit: limit, Amount: decimal.NewFromInt(1)}}
}

func (q *Quota) counterKey(policy.Limit) string { return quotaKey(q.Period) }

// applyQuota denies the call if the team's plan has no room for it.
func (w *pendingWrites) applyQuota(quota *Quota, receipt *Receipt, charge bool) error {
	if quota == nil {
		return nil
	}
	if err := w.loadCounter(quotaKey(quota.Period), quotaWindow); err != nil {
		return err
	}
	if policy.Admit(quota.charges(), quota.counterKey, w.window, w.now, charge) != nil {
		r := &receipt.Record
		r.Rule = QuotaRule
		r.RuleLine = 0
		r.PolicyID = ""
		r.PolicyVersion = 0
		r.SetReason(quota.Reason)
		receipt.Verdict = policy.Deny
		receipt.RetryAfter = max(quota.Ends.Sub(w.now), time.Second)
		return nil
	}
	if charge {
		receipt.quota = quota
		w.markChanged(quotaKey(quota.Period))
	}
	return nil
}

func (w *pendingWrites) refundQuota(receipt *Receipt) error {
	quota := receipt.quota
	if quota == nil {
		return nil
	}
	if err := w.loadCounter(quotaKey(quota.Period), quotaWindow); err != nil {
		return err
	}
	policy.Refund(quota.charges(), quota.counterKey, w.window, receipt.Record.Time.Time())
	w.markChanged(quotaKey(quota.Period))
	return nil
}
