package policies

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

// ReviewedTool names a tool as a reviewer saw it, so that a later definition cannot
// slip in under their answer.
type ReviewedTool struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
	Classifier  int    `json:"classifier,omitempty" jsonschema:"If given, only this version's proposed rating is accepted."`
}

func (seen ReviewedTool) matches(tool models.Tool) bool {
	sameProposal := tool.Proposed == nil || seen.Classifier == 0 || seen.Classifier == tool.Classifier
	return tool.Fingerprint == seen.Fingerprint && sameProposal
}

// ReviewTools accepts new, changed and reclassified tools, or hides them, all or none.
// A hidden one is hidden in every policy of its server, and stays unreviewed.
func (s *Service) ReviewTools(ctx context.Context, actor core.Actor, reviewed []ReviewedTool, accept bool) error {
	if err := actor.Require(models.EditPolicies); err != nil {
		return err
	}
	if len(reviewed) == 0 {
		return core.Invalidf("tools", "Choose at least one tool.")
	}
	if accept {
		return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (models.AdminEvent, error) {
			return markReviewed(tx, reviewed, true)
		})
	}
	return s.retryEdit(ctx, actor.Team.ID, func() error { return s.tryHiding(ctx, actor, reviewed) })
}

func (s *Service) tryHiding(ctx context.Context, actor core.Actor, reviewed []ReviewedTool) error {
	store := core.Read(ctx, s.store, actor)
	servers := map[string]models.Server{}
	toolsByServer := map[string][]models.Tool{}
	for _, seen := range reviewed {
		tool, server, err := core.ToolAndServer(store, models.Storable(seen.ID, 100))
		if err != nil {
			return err
		}
		servers[server.ID] = server
		toolsByServer[server.ID] = append(toolsByServer[server.ID], tool)
	}
	var edits []serverEdits
	for id, tools := range toolsByServer {
		edit, err := compileForServer(store, servers[id], func(live LivePolicy) (*compiledEdit, error) {
			return s.stopIn(live, tools, true, hiddenReviewNote)
		})
		if err != nil {
			return err
		}
		edits = append(edits, edit)
	}
	return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (models.AdminEvent, error) {
		// The policies come first, because marking a tool counts as a change to its server's tools.
		for _, edit := range edits {
			if _, err := edit.publish(tx, actor); err != nil {
				return models.AdminEvent{}, err
			}
		}
		return markReviewed(tx, reviewed, false)
	})
}

// markReviewed accepts the tools, or dismisses them.
func markReviewed(tx *models.TeamTx, reviewed []ReviewedTool, accept bool) (event models.AdminEvent, err error) {
	var subjects, before, after []string
	for _, seen := range reviewed {
		tool, server, err := core.ToolAndServer(&tx.TeamStore, models.Storable(seen.ID, 100))
		if err != nil {
			return event, err
		}
		if accept && !seen.matches(tool) {
			message := fmt.Sprintf("%.80s has changed again since you looked at it, so nothing was accepted. Review it once more.",
				tool.Name)
			return event, &core.Error{Kind: core.Conflict, Message: message}
		}
		if accept && tool.Review == models.Reviewed && tool.Proposed == nil {
			continue
		}
		subjects = append(subjects, server.Slug+" "+tool.Name)
		was := fmt.Sprintf("%.12s", tool.PinnedFingerprint)
		now := fmt.Sprintf("%.12s", tool.Fingerprint)
		if accept && tool.Proposed != nil {
			was += " " + describeRating(tool.Assessment)
			now += " " + describeRating(*tool.Proposed)
		}
		before = append(before, was)
		after = append(after, now)
		if accept {
			tool = tool.AsAccepted()
		} else {
			tool.Dismiss()
			tool.DeclineProposal()
		}
		if err := tx.UpdateTool(&tool); err != nil {
			return event, fmt.Errorf("update tool: %w", err)
		}
	}
	if len(subjects) == 0 {
		return event, nil
	}
	event.Action = "tool.hide"
	if accept {
		event.Action = "tool.accept"
	}
	event.Subject = strings.Join(subjects, ", ")
	event.Before = strings.Join(before, ", ")
	event.After = strings.Join(after, ", ")
	return event, nil
}

// KeepRatings declines the milder ratings that the classifier proposes for tools. They can still be accepted later.
func (s *Service) KeepRatings(ctx context.Context, actor core.Actor, reviewed []ReviewedTool) error {
	return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if len(reviewed) == 0 {
			return event, core.Invalidf("tools", "Choose at least one tool.")
		}
		var subjects, kept []string
		for _, seen := range reviewed {
			tool, server, err := core.ToolAndServer(&tx.TeamStore, models.Storable(seen.ID, 100))
			if err != nil {
				return event, err
			}
			if tool.Proposed == nil {
				return event, core.Invalidf("tools", "%.80s has no proposed rating, so nothing was changed.", tool.Name)
			}
			tool.DeclineProposal()
			if err := tx.UpdateTool(&tool); err != nil {
				return event, fmt.Errorf("update tool: %w", err)
			}
			subjects = append(subjects, server.Slug+" "+tool.Name)
			kept = append(kept, describeRating(tool.Assessment))
		}
		return models.AdminEvent{Action: "tool.keep_rating", Subject: strings.Join(subjects, ", "), After: strings.Join(kept, ", ")}, nil
	})
}

// describeRating writes a category and its signals for the admin log.
func describeRating(a risk.Assessment) string {
	return strings.Join(append([]string{string(a.Category)}, a.SignalNames()...), "+")
}
