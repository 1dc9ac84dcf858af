package policy

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/condition"
)

// Scope says who shares a limit's counter.
type Scope string

// The scopes.
const (
	PerSession Scope = "session"
	PerAgent   Scope = "agent"
	PerMember  Scope = "member"
	PerTeam    Scope = "team"
)

// breadth is higher for a scope whose count more calls share.
func (s Scope) breadth() int {
	return slices.Index([]Scope{PerSession, PerAgent, PerMember, PerTeam}, s)
}

// Limit is a rate limit or a budget.
type Limit struct {
	Per      Scope
	Window   time.Duration
	Max      decimal.Decimal
	Sum      string // the argument that a budget adds up; "" for a rate
	Rule     string
	Line     int
	Baseline bool
	Reason   string
	Counter  string // the name under which limits share a counter, if any

	entry   string        // the pointer of the entry that holds it
	amounts *amountSource // nil for a rate
	member  string        // whose count it is, for PerMember
}

// For returns the limit as it counts for a member's agents. With "", each agent counts alone.
func (l Limit) For(memberID string) Limit {
	if l.Per == PerMember {
		l.member = memberID
	}
	return l
}

type amountSource struct {
	path      condition.Path
	ifMissing *decimal.Decimal
}

// oneCall is never changed: decimals are immutable.
var oneCall = decimal.NewFromInt(1)

// String describes the limit, as in "10 calls a minute for each agent".
func (l Limit) String() string {
	what := "calls"
	who := "each " + string(l.Per)
	if l.Sum != "" {
		what = "of " + l.Sum
	} else if l.Max.Equal(oneCall) {
		what = "call"
	}
	if l.Per == PerTeam {
		who = "the whole team"
	}
	return fmt.Sprintf("%s %s %s for %s", l.Max, what, everyWindow(l.Window), who)
}

// isAsTightAs compares what two limits count, their maximums, their windows and their scopes.
func (l Limit) isAsTightAs(other Limit) bool {
	return l.Sum == other.Sum && l.Max.LessThanOrEqual(other.Max) && l.Window >= other.Window && l.Per.breadth() >= other.Per.breadth()
}

// Describe is String with all else that bears on what the limit lets through.
func (l Limit) Describe() string {
	text := l.String()
	if l.amounts != nil && l.amounts.ifMissing != nil {
		text += ", a missing amount counting as " + l.amounts.ifMissing.String()
	}
	if l.Counter != "" {
		text += ", on the counter " + l.Counter
	}
	return text
}

// CounterKey names the limit's counter within a team. It leaves out the max,
// the position and the policy, so that publishing does not reset a count.
func (l Limit) CounterKey(serverID, agentID, sessionID string) string {
	sum := l.Sum
	entry := l.entry
	if l.Counter != "" {
		serverID = ""
		entry = ""
		if sum != "" {
			sum = "sum" // tools may call the shared amount by different names
		}
	}
	if l.Per != PerSession {
		sessionID = ""
	}
	if l.Per == PerTeam {
		agentID = ""
	}
	if l.member != "" {
		agentID = "member " + l.member
	}
	text := binary.AppendVarint(make([]byte, 0, 256), int64(l.Window))
	for _, part := range [...]string{l.Counter, serverID, entry, string(l.Per), sum, agentID, sessionID} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	digest := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(digest[:18])
}

func (l Limit) amount(j *evaluator) (decimal.Decimal, error) {
	if l.amounts == nil {
		return oneCall, nil
	}
	amount, err := j.conditionInput().Amount(l.amounts.path)
	switch {
	case errors.Is(err, condition.ErrMissing) && l.amounts.ifMissing != nil:
		return *l.amounts.ifMissing, nil
	case amount.IsNegative():
		return amount, errors.New("it is negative")
	default:
		return amount, err
	}
}
