package models

// ApprovalDetail is a request with what one member needs in order to judge it.
type ApprovalDetail struct {
	Approval
	// Record is that of the call which raised the request.
	Record Record
	// Arguments are whole while the request is pending, and the record's after that.
	Arguments    string
	ArgumentsCut bool
	// UnreadBytes is the size of a pending request's arguments, if they were too large to read for a list.
	UnreadBytes int64
	// Definition is the zero value for what is not a known tool.
	Definition Tool
	// Flow holds the records of OutsideSeq and PrivateSeq.
	Flow []Record
	// Earlier holds the agent's last calls before this one.
	Earlier []Record
	// Barred says why this member cannot approve, if they cannot.
	Barred string
	// Obstacle says why the call would not run on this approval now, if it would not.
	Obstacle string
	// Policy is the one that held the call. It is the zero value once it has been deleted.
	Policy Policy
	// OwnTrial is set when the member made the call with "Try it".
	OwnTrial bool
	// Confirms is set when the rule asks this member, as the requester, to confirm the call.
	Confirms bool
}
