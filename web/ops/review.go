package ops

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// Sighting names a tool as a reviewer saw it, so that a later definition cannot
// slip in under their answer.
type Sighting struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
}

// ReviewTools accepts new and changed tools, or hides them, all or none. A hidden
// one stays unreviewed, so that it is held under the server's other policies too.
func (s *Service) ReviewTools(ctx context.Context, actor Actor, sightings []Sighting, accept bool) error {
	return s.change(ctx, actor, models.EditPolicies, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if len(sightings) == 0 {
			return event, Invalidf("tools", "Choose at least one tool.")
		}
		var subjects, before, after []string
		servers, hidden := map[string]models.Server{}, map[string][]string{}
		for _, sighting := range sightings {
			tool, server, err := toolAndServer(&tx.TeamStore, models.Storable(sighting.ID, 100))
			if err != nil {
				return event, err
			}
			if accept && tool.Fingerprint != sighting.Fingerprint {
				return event, &Error{Kind: Conflict, Message: fmt.Sprintf("%.80s has changed again since you looked at it, so nothing was accepted. Review it once more.", tool.Name)}
			}
			subjects = append(subjects, server.Slug+" "+tool.Name)
			before, after = append(before, fmt.Sprintf("%.12s", tool.PinnedFingerprint)), append(after, fmt.Sprintf("%.12s", tool.Fingerprint))
			if accept {
				tool.Accept()
			} else {
				servers[server.ID], hidden[server.ID] = server, append(hidden[server.ID], tool.Name)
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
		return models.AdminEvent{Action: action, Subject: strings.Join(subjects, ", "), Before: strings.Join(before, ", "), After: strings.Join(after, ", ")}, nil
	})
}

// SetToolPinned decides whether a tool's later definitions need review.
func (s *Service) SetToolPinned(ctx context.Context, actor Actor, id string, pinned bool) error {
	return s.changeTool(ctx, actor, models.EditPolicies, id, func(tx *models.TeamTx, tool *models.Tool, server models.Server) (event models.AdminEvent, err error) {
		if tool.Unpinned == !pinned {
			return event, nil
		}
		if tool.Unpinned = !pinned; tool.Unpinned && tool.PinnedFingerprint == "" {
			return event, Invalidf("pinned", "Nobody has accepted this tool yet. Accept it first.")
		} else if tool.Unpinned {
			tool.Accept()
		}
		action := map[bool]string{true: "tool.pin", false: "tool.unpin"}[pinned]
		return models.AdminEvent{Action: action, Subject: server.Slug + " " + tool.Name}, tx.UpdateTool(tool)
	})
}

// OverrideCategory puts an admin's category in place of the classifier's, or goes back to that for "".
func (s *Service) OverrideCategory(ctx context.Context, actor Actor, id string, category risk.Category, note string) error {
	return s.changeTool(ctx, actor, models.ManageServers, id, func(tx *models.TeamTx, tool *models.Tool, server models.Server) (event models.AdminEvent, err error) {
		note, err = cleanLine("note", "The note", note, 300)
		switch {
		case err != nil:
			return event, err
		case category == "":
			note = ""
		case !category.Valid():
			return event, errUnknownCategory()
		case note == "":
			return event, Invalidf("note", "Say why, for whoever reads this later.")
		}
		event = models.AdminEvent{Action: "tool.override", Subject: server.Slug + " " + tool.Name, Before: string(tool.Category)}
		tool.OverrideCategory, tool.OverrideNote = category, note
		err = tx.UpdateTool(tool)
		event.After = strings.TrimSuffix(string(tool.Category)+": "+note, ": ")
		return event, err
	})
}
