package ops

import (
	"context"
	"strings"

	"toolgate/models"
)

const maxGroups = 50

// Members lists the team's people.
func (s *Service) Members(ctx context.Context, actor Actor) ([]models.Member, error) {
	return s.read(ctx, actor).Members()
}

// SetMemberGroups replaces the groups that conditions, approvals and named policies see for a member.
func (s *Service) SetMemberGroups(ctx context.Context, actor Actor, id string, groups []string) error {
	return s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		member, err := tx.Member(id)
		if err != nil {
			return event, err
		}
		clean, err := cleanGroups(groups)
		if err != nil {
			return event, err
		}
		return models.AdminEvent{Action: "member.groups", Subject: member.Email,
			Before: strings.Join(member.Groups, ", "), After: strings.Join(clean, ", ")}, tx.SetMemberGroups(id, append([]string{}, clean...))
	})
}

// AdminLog lists changes to the team, newest first, from below a seq if it is set.
func (s *Service) AdminLog(ctx context.Context, actor Actor, before int64, limit int) ([]models.AdminEvent, error) {
	if err := actor.need(models.ManageTeam); err != nil {
		return nil, err
	}
	return s.read(ctx, actor).AdminEvents(before, limit)
}
