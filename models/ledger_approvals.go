package models

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"toolgate/proxy/policy"
)

// Ask is what the ledger needs to find, spend or raise a call's approval.
type Ask struct {
	GrantKey  string
	CallKey   string
	Arguments []byte
	Approvers []string
	// HeldOn is the approval that this very request has been waiting for.
	HeldOn string
}

// ask settles a call that needs approval: it allows it, denies it or leaves it
// waiting. It reports whether there is nothing new to record.
func (b *teamBook) ask(j *job) (nothingNew bool, err error) {
	ask := j.entry.Ask
	receipt := &j.receipt
	approval, err := b.approvalFor(ask)
	if err != nil {
		return false, err
	}
	record := &receipt.Record
	record.ApprovalID = approval.ID
	switch approval.StatusAt(b.now) {
	case "":
		if granted, err := b.spendGrant(j); err != nil || granted {
			return j.err != nil, err
		}
		return false, b.raise(ask, receipt)
	case Pending:
		return ask.HeldOn == approval.ID, nil
	case Approved:
		if j.clientLeft() {
			return true, nil
		}
		receipt.Verdict = policy.Allow
		record.Approver = approval.DecidedBy
		record.Reason = "Approved by " + approval.DecidedBy + "."
		return false, b.exec(spendApproval, b.teamID, approval.ID)
	case Rejected:
		record.Approver = approval.DecidedBy
		record.Reason = "An approver rejected this call."
		if approval.Note != "" {
			record.Reason += " Their note: " + approval.Note
		}
	case Spent:
		record.Reason = "This call was approved once, and an identical request has already used that approval and run."
	case Expired:
		record.Reason = "The request for approval has expired."
	case Voided:
		record.Reason = "The request for approval was withdrawn by a change of settings."
	}
	receipt.Verdict = policy.Deny
	return false, nil
}

// clientLeft also makes the job fail, since nothing may be spent for nobody.
func (j *job) clientLeft() bool {
	select {
	case <-j.left:
		j.err = ErrGone
		return true
	default:
		return false
	}
}

// approvalFor returns the approval that the call was held on, else the live one
// for an identical call, else the zero Approval.
func (b *teamBook) approvalFor(ask *Ask) (found Approval, err error) {
	scan := func(row foundRow) error {
		return row.Scan(&found.ID, &found.Status, &found.DecidedBy, &found.Note, &found.Expires)
	}
	err = sql.ErrNoRows
	if ask.HeldOn != "" {
		err = scan(b.row(readApproval, b.teamID, ask.HeldOn, ask.CallKey))
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = scan(b.row(findApproval, b.teamID, ask.CallKey, int64(At(b.now))))
	}
	if errors.Is(err, sql.ErrNoRows) {
		return Approval{}, nil
	}
	return found, err
}

// spendGrant lets a grant cover a call that has no request of its own in the inbox.
func (b *teamBook) spendGrant(j *job) (bool, error) {
	var id, by string
	err := b.row(findGrant, b.teamID, j.entry.Ask.GrantKey, int64(At(b.now))).Scan(&id, &by)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err != nil || j.clientLeft() {
		return true, err
	}
	record := &j.receipt.Record
	j.receipt.Verdict = policy.Allow
	record.Approver = by
	record.Reason = "Covered by a grant from " + by + "."
	return true, b.exec(spendGrant, b.teamID, id)
}

func (b *teamBook) raise(ask *Ask, receipt *Receipt) error {
	record := &receipt.Record
	limit := b.ledger.limits.PendingApprovals
	var pending int
	if err := b.row(countPending, b.teamID, int64(At(b.now))).Scan(&pending); err != nil {
		return err
	}
	if pending >= limit {
		receipt.Verdict = policy.Deny
		record.Reason = fmt.Sprintf("This call needs approval, and the team already has its limit of %d requests waiting.", limit)
		return nil
	}
	approvers, err := json.Marshal(append([]string{}, ask.Approvers...))
	if err != nil {
		return err
	}
	record.ApprovalID = NewID("apr")
	receipt.raised = true
	var flow policy.Flow
	if receipt.flowTripped {
		flow = receipt.flow
	}
	sealed := b.ledger.store.keys.Seal(ask.Arguments, "approval "+record.ApprovalID)
	return b.exec(insertApproval, record.ApprovalID, b.teamID, ask.CallKey, ask.GrantKey, b.lastSeq+1,
		record.AgentID, record.Agent, record.ServerID, record.Server, record.Method, record.Tool,
		sealed, string(approvers), int64(At(b.now)), int64(At(b.now.Add(PendingLife))), flow.Outside.Seq, flow.Private.Seq)
}
