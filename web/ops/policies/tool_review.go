package policies

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// Sighting names a tool as a reviewer saw it, so that a later definition cannot
// slip in under their answer.
type Sighting struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
}

// ReviewTools accepts new and changed tools, or hides them, all or none. A hidden
// one stays unreviewed, so that it is held under the server's other policies too.
func (s *Service) ReviewTools(ctx context.Context, actor core.Actor, sightings []Sighting, accept bool) error {
	return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if len(sightings) == 0 {
			return event, core.Invalidf("tools", "Choose at least one tool.")
		}
		var subjects, before, after []string
		servers := map[string]models.Server{}
		hidden := map[string][]string{}
		for _, sighting := range sightings {
			tool, server, err := core.ToolAndServer(&tx.TeamStore, models.Storable(sighting.ID, 100))
			if err != nil {
				return event, err
			}
			if accept && tool.Fingerprint != sighting.Fingerprint {
				return event, &core.Error{
					Kind: core.Conflict,
					Message: fmt.Sprintf(
						"%.80s has changed again since you looked at it, so nothing was accepted. Review it once more.",
						tool.Name,
					),
				}
			}
			subjects = append(subjects, server.Slug+" "+tool.Name)
			before = append(before, fmt.Sprintf("%.12s", tool.PinnedFingerprint))
			after = append(after, fmt.Sprintf("%.12s", tool.Fingerprint))
			if accept {
				tool.Accept()
			} else {
				servers[server.ID] = server
				hidden[server.ID] = append(hidden[server.ID], tool.Name)
				tool.Dismiss()
			}
			if err := tx.UpdateTool(&tool); err != nil {
				return event, err
			}
		}
		for id, names := range hidden {
			if _, err := s.editPolicy(tx, actor, servers[id], "Hid in review: "+strings.Join(names, ", "),
				func(text string) (string, error) { return policy.HideTools(text, names) }); err != nil {
				return event, err
			}
		}
		action := map[bool]string{true: "tool.accept", false: "tool.hide"}[accept]
		return models.AdminEvent{
			Action:  action,
			Subject: strings.Join(subjects, ", "),
			Before:  strings.Join(before, ", "),
			After:   strings.Join(after, ", "),
		}, nil
	})
}
