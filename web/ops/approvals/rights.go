package approvals

import (
	"errors"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// confirms reports whether the actor is the requester whom the rule asks to confirm. That takes the
// person: an agent could hold its member's API key.
func confirms(actor core.Actor, approval models.Approval, agent models.Agent) bool {
	terms := models.ApprovalTerms{Groups: approval.Approvers, RequesterID: agent.MemberID}
	return actor.Key == nil && terms.Confirms(actor.Member)
}

// isAskedToConfirm is confirms for a request that may not exist.
func isAskedToConfirm(actor core.Actor, store *models.TeamStore, id string) (bool, error) {
	approval, _, err := store.ApprovalWithoutArguments(id)
	if errors.Is(err, models.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("load approval: %w", err)
	}
	agent, err := store.Agent(approval.AgentID)
	if err != nil {
		return false, fmt.Errorf("load agent: %w", err)
	}
	return confirms(actor, approval, agent), nil
}

// mayApprove refuses someone who could not approve a request as an approver. It takes no account of confirming.
func mayApprove(actor core.Actor, store *models.TeamStore, approval models.Approval, agent models.Agent) error {
	if err := actor.Require(models.Approve); err != nil {
		return err
	}
	terms := models.ApprovalTerms{Groups: policy.ApproverGroups(approval.Approvers), RequesterID: agent.MemberID}
	if agent.MemberID == actor.Member.ID {
		team, err := store.Info()
		if err != nil {
			return fmt.Errorf("load team: %w", err)
		}
		approvers, err := store.MembersWho(models.Approve)
		if err != nil {
			return fmt.Errorf("count members: %w", err)
		}
		terms.SelfApproval = team.SelfApproval
		terms.Approvers = int(approvers)
	}
	bar := terms.Bar(actor.Member)
	if bar == models.NoBar {
		return nil
	}
	if bar == models.BarredByGroups {
		groups := strings.Join(terms.Groups, " and ")
		message := fmt.Sprintf("The rule asks for an approver in the group %s. An admin sets groups in the team's settings.", groups)
		return &core.Error{Kind: core.Forbidden, Message: message}
	}
	return &core.Error{
		Kind: core.Forbidden,
		Message: "This is your own agent's call, so another approver must approve it. " +
			"An admin can allow self-approval in the team's settings.",
	}
}

// refuseOwnKey keeps an API key from answering for the requester whom a rule asks to confirm,
// even where that member could approve their own calls.
func refuseOwnKey(actor core.Actor, approval models.Approval, agent models.Agent) error {
	if actor.Key == nil || !policy.Confirmable(approval.Approvers) || agent.MemberID != actor.Member.ID {
		return nil
	}
	const message = "Confirm your own call in the dashboard or in Slack. An API key cannot do it for you."
	return &core.Error{Kind: core.Forbidden, Message: message}
}
