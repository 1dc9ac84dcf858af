package models

import (
	"fmt"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
	"toolgate/models/ledger"
)

// How long each state of an approval lasts.
const (
	// PendingLife is how long a request waits for a person.
	PendingLife = ledger.PendingLife
	// ApprovedLife is how long the agent has to send the approved call again.
	ApprovedLife = 30 * time.Minute
	// RejectedLife is how long a retry gets the rejection and raises no new request.
	RejectedLife = 10 * time.Minute
)

const maxNoteBytes = 1500

// Approval is a request that a person let one exact call run once.
type Approval struct {
	ID     string
	TeamID string
	// GrantKey binds the agent, the server, the tool's definition and who may
	// approve. CallKey binds those and the arguments.
	GrantKey  string
	CallKey   string
	RecordSeq int64
	AgentID   string
	Agent     string
	ServerID  string
	Server    string
	Method    string
	Tool      string
	// SealedArguments is the uncut copy, erased once the request is settled.
	SealedArguments []byte
	// Approvers are groups, all of which the approver must be in, or policy.Requester alone.
	Approvers []string `gorm:"serializer:json"`
	// OutsideSeq and PrivateSeq are the earlier calls that set the data flow guard off, if it was.
	OutsideSeq, PrivateSeq int64
	Status                 ApprovalStatus
	DecidedBy              string
	Note                   string
	Created                Instant
	Decided                Instant
	Expires                Instant
	// GrantID names the grant that answered the request, if one did.
	GrantID string
	// DecidedVia is where the answer was given: "dashboard", [ViaSlack], or the name of an API key.
	DecidedVia string
	// Confirmed says that the requester approved it, as its rule allows.
	Confirmed bool
}

// ViaSlack is where an answer came from that was given with a button in Slack.
const ViaSlack = record.ViaSlack

// DescribeAnswer says who answered the request and how. It is "" if nobody did.
func (a *Approval) DescribeAnswer() string {
	if a.DecidedBy == "" {
		return ""
	}
	return record.DescribeAnswer(a.Status != Rejected, a.Confirmed, a.DecidedBy, a.DecidedVia)
}

// StatusAt allows for an expiry that no sweep has stored yet.
func (a *Approval) StatusAt(now time.Time) ApprovalStatus { return a.Status.At(now, a.Expires) }

// Arguments unseals the uncut arguments of a request that is not yet settled.
func (s *Store) Arguments(approval Approval) ([]byte, error) {
	return s.keys.Unseal(approval.SealedArguments, "approval "+approval.ID)
}

// Approval finds an approval by id.
func (t *TeamStore) Approval(id string) (Approval, error) {
	return sqldb.One[Approval](scoped[Approval](t).Where("id = ?", id))
}

// ApprovalWithoutArguments is Approval without what can be large. It returns the size of that.
func (t *TeamStore) ApprovalWithoutArguments(id string) (approval Approval, sealedBytes int64, err error) {
	approval, err = sqldb.One[Approval](scoped[Approval](t).Omit("sealed_arguments").Where("id = ?", id))
	if err != nil || approval.Status != Pending {
		return approval, 0, err
	}
	err = scoped[Approval](t).Select("COALESCE(length(sealed_arguments), 0)").Where("id = ?", id).Scan(&sealedBytes).Error
	return approval, sealedBytes, err
}

// ApprovalStatus is the cheap read that a held call repeats.
func (t *TeamStore) ApprovalStatus(id string) (ApprovalStatus, error) {
	approval, err := sqldb.One[Approval](scoped[Approval](t).Select("status", "expires").Where("id = ?", id))
	return approval.StatusAt(t.store.db.Now()), err
}

func (t *TeamStore) approvalsWith(status ApprovalStatus) *gorm.DB {
	now := At(t.store.db.Now())
	switch status {
	case "":
		return scoped[Approval](t)
	case Pending, Approved:
		return scoped[Approval](t).Where("status = ? AND expires > ?", status, now)
	case Expired:
		return scoped[Approval](t).Where("status = ? OR (status IN ? AND expires <= ?)", status, []ApprovalStatus{Pending, Approved}, now)
	}
	return scoped[Approval](t).Where("status = ?", status)
}

// Approvals lists those with a status, or all for "", newest first and without
// their sealed arguments, which can be large.
func (t *TeamStore) Approvals(status ApprovalStatus, limit int) ([]Approval, error) {
	return newestApprovals(t.approvalsWith(status), limit)
}

// ApprovalsOf is Approvals for the calls of one member's agents.
func (t *TeamStore) ApprovalsOf(memberID string, status ApprovalStatus, limit int) ([]Approval, error) {
	return newestApprovals(
		t.approvalsWith(status).Where("agent_id IN (?)", scoped[Agent](t).Select("id").Where("member_id = ?", memberID)),
		limit,
	)
}

func newestApprovals(query *gorm.DB, limit int) ([]Approval, error) {
	return sqldb.All[Approval](query.Omit("sealed_arguments").Order("created DESC, id").Limit(limit))
}

// PendingApprovals counts the requests that wait for a person.
func (t *TeamStore) PendingApprovals() (int64, error) { return sqldb.Count(t.approvalsWith(Pending)) }

// ApprovalAnswer is a person's word on a request.
type ApprovalAnswer struct {
	Approve, Confirms bool
	By, Via, Note     string
}

// SettleApproval is AnswerApproval for an approver's answer from nowhere in particular.
func (tx *TeamTx) SettleApproval(id string, approve bool, by, note string) error {
	return tx.AnswerApproval(id, ApprovalAnswer{Approve: approve, By: by, Note: note})
}

// AnswerApproval stores a person's answer to a pending request.
func (tx *TeamTx) AnswerApproval(id string, answer ApprovalAnswer) error {
	settled := Approval{
		Status:     Rejected,
		DecidedBy:  answer.By,
		DecidedVia: answer.Via,
		Note:       Storable(answer.Note, maxNoteBytes),
		Decided:    At(tx.Now),
		Expires:    At(tx.Now.Add(RejectedLife)),
	}
	if answer.Approve {
		settled.Status = Approved
		settled.Confirmed = answer.Confirms
		settled.Expires = At(tx.Now.Add(ApprovedLife))
	}
	detail := settled.DescribeAnswer()
	if settled.Note != "" {
		detail += ": " + settled.Note
	}
	err := sqldb.RequireRow(tx.approvalsWith(Pending).Where("id = ?", id).
		Select("Status", "DecidedBy", "DecidedVia", "Confirmed", "Note", "Decided", "Expires", "SealedArguments").Updates(&settled))
	if err != nil {
		return err
	}
	return tx.closeWaitingRecords(id, settled.Status, detail)
}

func (tx *TeamTx) closeWaitingRecords(approvalID string, status ApprovalStatus, detail string) error {
	return scopedWrite[Record](tx).Where("approval_id <> '' AND approval_id = ? AND outcome = ?", approvalID, Waiting).
		Updates(&Record{Outcome: Outcome(status), Detail: detail}).Error
}

// endApprovals ends the unspent approvals that the query picks.
func (tx *TeamTx) endApprovals(query *gorm.DB, status ApprovalStatus, detail string) error {
	open, err := sqldb.All[Approval](query.Select("id").Where("status IN ?", []ApprovalStatus{Pending, Approved}))
	if err != nil {
		return fmt.Errorf("listing open approvals: %w", err)
	}
	for _, approval := range open {
		if err := scopedWrite[Approval](tx).Where("id = ?", approval.ID).
			Select("Status", "SealedArguments").Updates(&Approval{Status: status}).Error; err != nil {
			return err
		}
		if err := tx.closeWaitingRecords(approval.ID, status, detail); err != nil {
			return err
		}
	}
	return nil
}

// VoidApproval ends one approval, unless it is spent or settled against the call.
func (tx *TeamTx) VoidApproval(id, why string) error {
	return tx.endApprovals(scopedWrite[Approval](tx).Where("id = ?", id), Voided, why)
}

// VoidApprovals ends every unspent approval, grant and continuation of an agent
// or a server, or of the whole team when both ids are "".
func (tx *TeamTx) VoidApprovals(agentID, serverID, why string) error {
	within := func(query *gorm.DB) *gorm.DB {
		if agentID != "" {
			query = query.Where("agent_id = ?", agentID)
		}
		if serverID != "" {
			query = query.Where("server_id = ?", serverID)
		}
		return query
	}
	if err := within(scopedWrite[Grant](tx)).Delete(&Grant{}).Error; err != nil {
		return err
	}
	if err := within(scopedWrite[Mark](tx)).Where("kind = ?", ContinuationMark).Delete(&Mark{}).Error; err != nil {
		return err
	}
	return tx.endApprovals(within(scopedWrite[Approval](tx)), Voided, why)
}
