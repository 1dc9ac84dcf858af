package models

import (
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy"
)

// QuotaRule is the rule of a record whose call the team's plan had no room for.
const QuotaRule = "quota"

// quotaSpan is longer than any period, so that only a new period frees room.
const quotaSpan = 366 * 24 * time.Hour

// Quota is how many calls a team may have forwarded in one period.
type Quota struct {
	// Period names the counter, as "2031-05" would.
	Period string
	Ends   time.Time
	Calls  int64
	// Reason is what the agent is told when none is left.
	Reason string
}

func quotaCounter(period string) string { return "quota " + period }

// quotaCharge costs a call one from the period's counter.
func quotaCharge(quota *Quota) (charges []policy.Charge, key func(policy.Limit) string) {
	return []policy.Charge{{Limit: policy.Limit{Window: quotaSpan, Max: decimal.NewFromInt(quota.Calls)}, Amount: decimal.NewFromInt(1)}},
		func(policy.Limit) string { return quotaCounter(quota.Period) }
}

// QuotaUsed returns the number of calls that were forwarded in a period.
func (t *TeamStore) QuotaUsed(period string) (int64, error) {
	window, err := t.Window(quotaCounter(period))
	if err != nil {
		return 0, err
	}
	return window.Used(t.store.now(), quotaSpan).IntPart(), nil
}

// admitQuota reports whether the plan has room, and denies the call if not.
func (b *teamBook) admitQuota(quota *Quota, receipt *Receipt, charge bool) (bool, error) {
	if quota == nil {
		return true, nil
	}
	charges, key := quotaCharge(quota)
	if err := b.openCounter(quotaCounter(quota.Period), quotaSpan); err != nil {
		return false, err
	}
	if policy.Admit(charges, key, b.window, b.now, charge) != nil {
		record := &receipt.Record
		record.Rule = QuotaRule
		record.RuleLine = 0
		record.PolicyID = ""
		record.PolicyVersion = 0
		record.Reason = quota.Reason
		receipt.Verdict = policy.Deny
		receipt.RetryAfter = max(quota.Ends.Sub(b.now), time.Second)
		return false, nil
	}
	if charge {
		receipt.quota = quota
		b.markChanged(quotaCounter(quota.Period))
	}
	return true, nil
}

func (b *teamBook) refundQuota(receipt *Receipt) error {
	if receipt.quota == nil {
		return nil
	}
	charges, key := quotaCharge(receipt.quota)
	if err := b.openCounter(quotaCounter(receipt.quota.Period), quotaSpan); err != nil {
		return err
	}
	policy.Refund(charges, key, b.window, receipt.Record.Time.Time())
	b.markChanged(quotaCounter(receipt.quota.Period))
	return nil
}
