package models

import (
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy"
)

// LimitUse is how full one counter of a limit is.
type LimitUse struct {
	Limit policy.Limit
	// Agent or Member says whose counter it is. Both are "" for one that the team shares.
	Agent, Member string
	Used          decimal.Decimal
	// Some room returns at FreesAt, and all of it by EmptyAt.
	FreesAt, EmptyAt time.Time
	// Used is the sum of what was charged to the counter Key from Since on.
	Key   string
	Since time.Time
}

// Share returns the used part of the limit, where 1 is full.
func (u LimitUse) Share() float64 {
	if !u.Limit.Max.IsPositive() {
		return 1
	}
	return u.Used.Div(u.Limit.Max).InexactFloat64()
}

// BudgetUse is a budget's use, with what picks the records that were charged to it.
type BudgetUse struct {
	LimitUse
	// Tool is "" where several share the budget, and AgentID where the team does.
	Server, Tool, AgentID string
}
