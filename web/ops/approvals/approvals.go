package approvals

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Bounds on a grant.
const (
	MaxGrantCalls = 1000
	MaxGrantLife  = 7 * 24 * time.Hour
)

const earlierCallsShown = 5

// Answer is an approver's word on a request.
type Answer struct {
	Note string `json:"note,omitempty" jsonschema:"A rejection's note reaches the agent."`
	// A grant also covers the agent's next calls of the tool.
	GrantCalls   int `json:"grant_calls,omitempty" jsonschema:"With an approval: how many further calls of this tool to cover."`
	GrantMinutes int `json:"grant_minutes,omitempty" jsonschema:"How long those further calls are covered."`
}

// Approvals lists the requests with a status, or all for "", newest first.
// Someone who may not see other people's calls gets those of their own agents.
func (s *Service) Approvals(
	ctx context.Context,
	actor core.Actor,
	status models.ApprovalStatus,
	limit int,
) (approvals []models.Approval, err error) {
	statuses := []models.ApprovalStatus{"", models.Pending, models.Approved, models.Rejected, models.Spent, models.Expired, models.Voided}
	if !slices.Contains(statuses, status) {
		return nil, core.Invalidf("status", "The status must be pending, approved, rejected, spent, expired or voided.")
	}
	store := core.Read(ctx, s.store, actor)
	if actor.Can(models.SeeAllCalls) {
		approvals, err = store.Approvals(status, limit)
	} else {
		approvals, err = store.ApprovalsOf(actor.Member.ID, status, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("list approvals: %w", err)
	}
	for i := range approvals {
		approvals[i].Status = approvals[i].StatusAt(s.store.Now())
	}
	return approvals, nil
}

// PendingApprovals counts the requests that wait for someone like the actor.
func (s *Service) PendingApprovals(ctx context.Context, actor core.Actor) (int64, error) {
	if !actor.Can(models.Approve) {
		return 0, nil
	}
	return core.Read(ctx, s.store, actor).PendingApprovals()
}

// Approval returns a request with all that an approver needs in order to judge it.
func (s *Service) Approval(ctx context.Context, actor core.Actor, id string) (models.ApprovalDetail, error) {
	return s.ApprovalUpTo(ctx, actor, id, math.MaxInt64)
}

// ApprovalUpTo is Approval for lists. Of a request whose arguments take more than maxBytes, it returns the record's copy and no obstacle.
func (s *Service) ApprovalUpTo(ctx context.Context, actor core.Actor, id string, maxBytes int64) (detail models.ApprovalDetail, err error) {
	store := core.Read(ctx, s.store, actor)
	var size int64
	if detail.Approval, size, err = store.ApprovalWithoutArguments(id); err != nil {
		return detail, fmt.Errorf("load approval: %w", err)
	}
	detail.Status = detail.StatusAt(s.store.Now())
	if detail.Record, err = s.records.Record(ctx, actor, detail.RecordSeq); err != nil {
		return detail, err
	}
	detail.Arguments = detail.Record.Arguments
	detail.ArgumentsCut = detail.Record.ArgumentsCut()
	if detail.Status == models.Pending && size > maxBytes {
		detail.UnreadBytes = size
	} else if err := s.addArguments(ctx, actor, &detail, size); err != nil {
		return detail, err
	}
	if detail.Policy, err = s.records.DecidingPolicy(ctx, actor, detail.Record); err != nil {
		return detail, err
	}
	agent, err := store.Agent(detail.AgentID)
	if err != nil {
		return detail, fmt.Errorf("load agent: %w", err)
	}
	detail.Confirms = confirms(actor, detail.Approval, agent)
	if err := mayApprove(actor, store, detail.Approval, agent); err != nil && !detail.Confirms {
		refusal := core.Public(err)
		if refusal == nil {
			return detail, err
		}
		detail.Barred = refusal.Message
	}
	detail.Definition, err = store.ToolByName(detail.ServerID, detail.Tool)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return detail, fmt.Errorf("load tool: %w", err)
	}
	if detail.Flow, err = s.flowRecords(ctx, actor, detail.Approval); err != nil {
		return detail, err
	}
	detail.OwnTrial = agent.Kind == models.DashboardAgent && agent.MemberID == actor.Member.ID
	earlier := models.RecordFilter{AgentID: detail.AgentID, Before: detail.RecordSeq, Limit: earlierCallsShown}
	detail.Earlier, err = s.records.LatestRecords(ctx, actor, earlier)
	return detail, err
}

// addArguments adds the whole arguments of a pending request, and the obstacle of an open one.
func (s *Service) addArguments(ctx context.Context, actor core.Actor, detail *models.ApprovalDetail, size int64) error {
	if err := core.ReserveForRequest(ctx, detail.TeamID, size); err != nil {
		return err
	}
	store := core.Read(ctx, s.store, actor)
	approval, whole, err := s.withArguments(store, detail.ID)
	if err != nil {
		return err
	}
	detail.Approval = approval
	if detail.Status == models.Pending && actor.Can(models.SeeArguments) {
		detail.Arguments = string(whole)
		detail.ArgumentsCut = false
	}
	detail.Obstacle, err = s.obstacle(ctx, store, approval, whole)
	return err
}

// withArguments returns a request with its present status and, while that is pending, its unsealed arguments.
func (s *Service) withArguments(store *models.TeamStore, id string) (approval models.Approval, whole []byte, err error) {
	approval, err = store.Approval(id)
	if err != nil {
		return approval, nil, fmt.Errorf("load approval: %w", err)
	}
	approval.Status = approval.StatusAt(s.store.Now())
	if approval.Status == models.Pending {
		if whole, err = s.store.Arguments(approval); err != nil {
			return approval, nil, fmt.Errorf("unseal arguments: %w", err)
		}
	}
	approval.SealedArguments = nil
	return approval, whole, nil
}

// obstacleOf returns a request with its obstacle, and keeps nothing of its arguments.
func (s *Service) obstacleOf(ctx context.Context, store *models.TeamStore, id string) (models.Approval, string, error) {
	approval, size, err := store.ApprovalWithoutArguments(id)
	if err != nil {
		return approval, "", fmt.Errorf("load approval: %w", err)
	}
	lease, err := core.Reserve(ctx, approval.TeamID, size)
	if err != nil {
		return approval, "", err
	}
	defer lease.Release()
	approval, whole, err := s.withArguments(store, id)
	if err != nil {
		return approval, "", err
	}
	obstacle, err := s.obstacle(ctx, store, approval, whole)
	return approval, obstacle, err
}

// obstacle takes what withArguments returns, and says why an open request's call would not run on an approval
// now. It is "" if the call would run, and also if the arguments that decide are no longer known.
func (s *Service) obstacle(ctx context.Context, store *models.TeamStore, approval models.Approval, arguments []byte) (string, error) {
	if approval.Status != models.Pending && approval.Status != models.Approved {
		return "", nil
	}
	record, err := store.Record(approval.RecordSeq)
	if err != nil {
		return "", fmt.Errorf("load record: %w", err)
	}
	if approval.Status == models.Approved {
		if !record.ArgumentsWhole() {
			return "", nil
		}
		arguments = []byte(record.Arguments)
	}
	obstacle, err := s.gateway.Obstacle(ctx, approval, record.Session, arguments)
	if err != nil {
		return "", fmt.Errorf("decide the call again: %w", err)
	}
	return obstacle, nil
}

// flowRecords returns the earlier calls that set off the data flow guard.
func (s *Service) flowRecords(ctx context.Context, actor core.Actor, approval models.Approval) ([]models.Record, error) {
	var records []models.Record
	for _, seq := range slices.Compact([]int64{approval.OutsideSeq, approval.PrivateSeq}) {
		record, err := s.records.Record(ctx, actor, seq)
		if errors.Is(err, models.ErrNotFound) {
			continue // retention may have removed a call that the guard still remembers
		}
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
