package members

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Members lists the team's people.
func (s *Service) Members(ctx context.Context, actor core.Actor) ([]models.Member, error) {
	return core.Read(ctx, s.store, actor).Members()
}

// MemberAccess returns a member with all that would stop if they were suspended or
// removed. Anyone may ask about themselves.
func (s *Service) MemberAccess(ctx context.Context, actor core.Actor, id string) (member models.Member, access models.Access, err error) {
	store := core.Read(ctx, s.store, actor)
	if member, err = store.Member(id); err == nil && id != actor.Member.ID {
		err = actor.Require(models.ManageTeam)
	}
	if err == nil {
		access, err = store.AccessOf(member)
	}
	access.Agents = slices.DeleteFunc(access.Agents, func(agent models.Agent) bool { return agent.Kind == models.DashboardAgent })
	return member, access, err
}

// mayHandle keeps an admin from making, unmaking or stopping an owner.
func mayHandle(actor core.Actor, role models.Role) error {
	if role == models.Owner {
		return actor.Require(models.OwnTeam)
	}
	return nil
}

// keepAnOwner refuses to let go of the team's last active owner.
func keepAnOwner(tx *models.TeamTx, leaving models.Member) error {
	owners, err := tx.MembersWho(models.OwnTeam)
	if err == nil && owners == 1 && leaving.Can(models.OwnTeam) {
		return &core.Error{
			Kind:    core.Conflict,
			Message: leaving.Email + " is the team's last owner. Make someone else an owner first, or delete the team.",
		}
	}
	return err
}

func (s *Service) changeMember(
	ctx context.Context,
	actor core.Actor,
	id string,
	apply func(*models.TeamTx, models.Member) (models.AdminEvent, error),
) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		member, err := tx.Member(id)
		if err != nil {
			return event, err
		}
		event, err = apply(tx, member)
		event.Subject = member.Email
		return event, err
	})
}

// SetMemberRole holds from the member's next request, for their keys and agents too.
func (s *Service) SetMemberRole(ctx context.Context, actor core.Actor, id string, role models.Role) error {
	return s.changeMember(ctx, actor, id, func(tx *models.TeamTx, member models.Member) (event models.AdminEvent, err error) {
		if err := cmp.Or(core.CheckRole(role), mayHandle(actor, role), mayHandle(actor, member.Role)); err != nil || role == member.Role {
			return event, err
		}
		if err := keepAnOwner(tx, member); err != nil {
			return event, err
		}
		event = models.AdminEvent{Action: "member.role", Before: string(member.Role), After: string(role)}
		member.Role = role
		if !role.Can(models.OwnAgents) {
			err = tx.VoidApprovalsOf(id, "The agent's member may no longer make calls.")
		}
		if !role.Can(models.Approve) {
			err = cmp.Or(err, tx.DeleteGrantsBy(member))
		}
		return event, cmp.Or(err, withdrawOverreachingInvitations(tx, member), tx.UpdateMember(member))
	})
}

// SetMemberGroups replaces the groups that servers, conditions, approvals and named policies see for a member.
func (s *Service) SetMemberGroups(ctx context.Context, actor core.Actor, id string, groups []string) error {
	return s.changeMember(ctx, actor, id, func(tx *models.TeamTx, member models.Member) (event models.AdminEvent, err error) {
		// A forgotten field must not lift a group's stricter policy.
		if groups == nil {
			return event, core.Invalidf("groups", "Give groups as a list. An empty one takes the member out of all.")
		}
		clean, err := core.CleanGroups(groups)
		if err != nil || slices.Equal(clean, member.Groups) {
			return event, err
		}
		return models.AdminEvent{Action: "member.groups", Before: strings.Join(member.Groups, ", "), After: strings.Join(clean, ", ")},
			tx.SetMemberGroups(id, append([]string{}, clean...))
	})
}

// SuspendMember ends all of a member's access but keeps their place, role and groups.
func (s *Service) SuspendMember(ctx context.Context, actor core.Actor, id string) error {
	return s.changeMember(ctx, actor, id, func(tx *models.TeamTx, member models.Member) (event models.AdminEvent, err error) {
		if err := cmp.Or(mayHandle(actor, member.Role), keepAnOwner(tx, member)); err != nil || member.Suspended != 0 {
			return event, err
		}
		if id == actor.Member.ID {
			return event, &core.Error{
				Kind:    core.Conflict,
				Message: "You cannot suspend yourself, since you could not undo it. Leave the team instead.",
			}
		}
		ended, err := core.EndAccess(tx, member, "The agent's member was suspended.")
		member.Suspended = models.At(tx.Now)
		member.SignedOut = models.At(tx.Now)
		return models.AdminEvent{Action: "member.suspend", Before: ended}, cmp.Or(err, tx.EndSignIns(member), tx.UpdateMember(member))
	})
}

// ReinstateMember lets a suspended member sign in to the team again. What was ended stays ended.
func (s *Service) ReinstateMember(ctx context.Context, actor core.Actor, id string) error {
	return s.changeMember(ctx, actor, id, func(tx *models.TeamTx, member models.Member) (event models.AdminEvent, err error) {
		if err := mayHandle(actor, member.Role); err != nil || member.Suspended == 0 {
			return event, err
		}
		if err := s.quotas.CheckMemberQuota(tx, 0); err != nil {
			return event, err
		}
		member.Suspended = 0
		return models.AdminEvent{Action: "member.reinstate"}, tx.UpdateMember(member)
	})
}

// RemoveMember takes a member out of the team, and ends all their access to it.
func (s *Service) RemoveMember(ctx context.Context, actor core.Actor, id string) error {
	return s.changeMember(ctx, actor, id, func(tx *models.TeamTx, member models.Member) (event models.AdminEvent, err error) {
		if err := mayHandle(actor, member.Role); err != nil {
			return event, err
		}
		if event, err = dropMember(tx, member, "member.remove"); err != nil || member.Suspended != 0 {
			return event, err
		}
		return event, tx.EndSignIns(member)
	})
}

// LeaveTeam takes the actor out of the team. They stay signed in to their account.
func (s *Service) LeaveTeam(ctx context.Context, actor core.Actor) error {
	if !actor.Covers(actor.Member.Role) {
		return &core.Error{Kind: core.Forbidden, Message: "A key with a lesser role than its maker's may not take them out of the team."}
	}
	return core.Change(ctx, s.store, actor, models.SeeTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		member, err := tx.Hide(nil).Member(actor.Member.ID)
		if err != nil {
			return event, err
		}
		return dropMember(tx, member, "member.leave")
	})
}

func dropMember(tx *models.TeamTx, member models.Member, action string) (event models.AdminEvent, err error) {
	if err := keepAnOwner(tx, member); err != nil {
		return event, err
	}
	ended, err := core.EndAccess(tx, member, "The agent's member is no longer in the team.")
	return models.AdminEvent{
			Action:  action,
			Subject: member.Email,
			Before:  string(member.Role) + "; " + ended,
		}, cmp.Or(
			err,
			tx.DeleteMember(member.ID),
		)
}
