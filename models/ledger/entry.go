package ledger

import (
	"time"

	"toolgate/models/internal/record"
	"toolgate/proxy/policy"
)

// Entry is a decision that waits to be made final.
type Entry struct {
	// Record holds the decision. The ledger fills in its place in the chain, and
	// changes its verdict where a limit or an approval decides.
	Record        record.Record
	Verdict       policy.Verdict
	ConfigVersion int64
	Charges       []policy.Charge
	Policies      PolicyVersions
	// Continuation names the mark that would make this request part of an earlier call.
	Continuation string
	// HubSession is the client's session, if it has yet to be checked that the client has not ended it.
	HubSession string
	// KeysOnly says that the team keeps no argument values.
	KeysOnly bool
	Flow     FlowCheck
	// Ask is set when the verdict is RequireApproval, or Flow could make it so.
	Ask *ApprovalRequest
	// Quota is nil where the team's calls are not counted.
	Quota *Quota
	// OfArguments says that the call's arguments, and not its tool, led to the verdict.
	OfArguments bool
	// Reloaded says that the configuration was read after the call had arrived. The entry then holds even
	// at a later version, since what has changed meanwhile did not come before the call.
	Reloaded bool
}

// Receipt is the final decision. The call may be forwarded only on Allow.
type Receipt struct {
	Record     record.Record
	Verdict    policy.Verdict
	RetryAfter time.Duration
	// Charged is what a refund would return.
	Charged []policy.Charge
	quota   *Quota
	// StartsFlood says that the call made the record which further refusals share, and whose number Record has.
	StartsFlood bool
	// createdApproval says that this call made a new request for approval.
	createdApproval bool
	// flow is the agent's before this call.
	flow        policy.Flow
	flowTripped bool
	// flowHolds says that a guard asks for approval, and does not only observe.
	flowHolds bool
	keysOnly  bool
}

// PolicyVersions names the two documents that a call is judged by.
type PolicyVersions struct {
	OwnID, BaselineID           string
	OwnVersion, BaselineVersion int64
}

// Attribute points a record at the document that its rule is in.
func (v PolicyVersions) Attribute(r *record.Record, baseline bool) {
	if baseline {
		r.PolicyID = v.BaselineID
		r.PolicyVersion = v.BaselineVersion
	} else {
		r.PolicyID = v.OwnID
		r.PolicyVersion = v.OwnVersion
	}
}

// Result is what became of a forwarded call.
type Result struct {
	Outcome record.Outcome
	Detail  string
	Latency time.Duration
}
