package policies

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// The notes of the versions that one click publishes. Unhiding finds in the history what it should undo.
const (
	deniedNote       = "Stopped for everyone: "
	hiddenNote       = "Hid for everyone: "
	hiddenReviewNote = "Hid in review: "
)

// StopTool denies or hides a tool in every policy of its server, so that nobody can call it.
func (s *Service) StopTool(ctx context.Context, actor core.Actor, id, action string) error {
	return s.editServerPolicies(ctx, actor, id, func(store *models.TeamStore, live LivePolicy, tool models.Tool) (*compiledEdit, error) {
		switch action {
		case policy.ActionHide:
			return s.stopIn(live, []models.Tool{tool}, true, hiddenNote)
		case policy.Deny.String():
			return s.stopIn(live, []models.Tool{tool}, false, deniedNote)
		}
		return nil, core.Invalidf("action", "The action must be deny or hide.")
	})
}

// stopIn runs none of the policy's tests: one that has come to fail must not stand in the way of stopping a tool.
func (s *Service) stopIn(live LivePolicy, tools []models.Tool, hide bool, note string) (*compiledEdit, error) {
	if compiled, _ := policy.Compile(live.Text); compiled == nil {
		return nil, nil // it denies every call
	}
	text := live.Text
	var names []string
	for _, tool := range tools {
		var err error
		if text, err = policy.Stop(text, tool.ForPolicy(), hide); err != nil {
			return nil, core.Invalidf("", "Nothing was changed, because the policy %s cannot be edited: %v.", live.Ref(), err)
		}
		names = append(names, tool.Name)
	}
	if limit := s.maxBytes(); len(text) > limit && text != live.Text {
		return nil, core.Invalidf("", "Nothing was changed, because the policy %s would pass the limit of %d bytes.", live.Ref(), limit)
	}
	return &compiledEdit{base: live, loaded: &policy.Loaded{Text: text}, note: note + strings.Join(names, ", ")}, nil
}

// UnhideTool takes a tool's name out of `hide` in its server's default policy, and in the
// named policies where hiding it for everyone put it. The tool gets back the rule that it had.
func (s *Service) UnhideTool(ctx context.Context, actor core.Actor, id string) error {
	return s.editServerPolicies(ctx, actor, id, func(store *models.TeamStore, live LivePolicy, tool models.Tool) (*compiledEdit, error) {
		if compiled, _ := policy.Compile(live.Text); !compiled.HidesByName(tool.Name) {
			return nil, nil
		}
		earlier, err := textBeforeHiding(store, live, tool.Name)
		if err != nil || earlier == "" && live.Name != models.DefaultPolicy {
			return nil, err
		}
		edit, err := s.compileEdit(store, live, "Unhid "+tool.Name, func(text string) (string, error) {
			return policy.UndoHiding(text, earlier, tool.Name)
		})
		return &edit, err
	})
}

// textBeforeHiding returns the policy's text from before one click hid a tool, or "" if something else hid it.
func textBeforeHiding(store *models.TeamStore, live LivePolicy, tool string) (string, error) {
	history, err := store.PolicyHistory(live.ID, 0, VersionsPerPage)
	if err != nil {
		return "", fmt.Errorf("list policy versions: %w", err)
	}
	for _, version := range history {
		earlier, err := versionText(store, live, version.Version-1)
		if err != nil {
			return "", fmt.Errorf("load policy version: %w", err)
		}
		if compiled, _ := policy.Compile(earlier); compiled.HidesByName(tool) {
			continue
		}
		notes := []string{hiddenNote, hiddenReviewNote, deniedNote}
		if !slices.ContainsFunc(notes, func(note string) bool { return strings.HasPrefix(version.Note, note) }) {
			break
		}
		return earlier, nil
	}
	return "", nil
}

// toolEdit returns the change to one policy of a tool's server, or nil for none.
type toolEdit func(store *models.TeamStore, live LivePolicy, tool models.Tool) (*compiledEdit, error)

// editServerPolicies publishes changes to the policies of a tool's server, all or none.
func (s *Service) editServerPolicies(ctx context.Context, actor core.Actor, toolID string, edit toolEdit) error {
	if err := actor.Require(models.EditPolicies); err != nil {
		return err
	}
	store := core.Read(ctx, s.store, actor)
	return s.retryEdit(ctx, actor.Team.ID, func() error {
		tool, server, err := core.ToolAndServer(store, toolID)
		if err != nil {
			return err
		}
		edits, err := compileForServer(store, server, func(live LivePolicy) (*compiledEdit, error) { return edit(store, live, tool) })
		if err != nil {
			return err
		}
		return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (models.AdminEvent, error) {
			return edits.publish(tx, actor)
		})
	})
}

// serverEdits are changes to some of a server's policies, with all those that were read to make them.
type serverEdits struct {
	server models.Server
	read   []LivePolicy
	edits  []compiledEdit
}

func compileForServer(store *models.TeamStore, server models.Server, edit func(LivePolicy) (*compiledEdit, error)) (serverEdits, error) {
	read, err := policiesOf(store, server)
	if err != nil {
		return serverEdits{}, err
	}
	all := serverEdits{server: server, read: read}
	for _, live := range read {
		compiled, err := edit(live)
		if err != nil {
			return serverEdits{}, err
		}
		if compiled != nil {
			all.edits = append(all.edits, *compiled)
		}
	}
	return all, nil
}

func policiesOf(store *models.TeamStore, server models.Server) ([]LivePolicy, error) {
	stored, err := store.Policies()
	if err != nil {
		return nil, fmt.Errorf("list policies: %w", err)
	}
	var found []LivePolicy
	for _, each := range stored {
		if each.ServerID == server.ID {
			found = append(found, LivePolicy{Policy: each, Server: server})
		}
	}
	return found, nil
}

// publish stores the edits, or returns errConcurrentChange if the server has a policy or a version that they do not know.
func (e serverEdits) publish(tx *models.TeamTx, actor core.Actor) (models.AdminEvent, error) {
	current, err := policiesOf(&tx.TeamStore, e.server)
	if err != nil {
		return models.AdminEvent{}, err
	}
	if !slices.EqualFunc(current, e.read, func(a, b LivePolicy) bool { return a.Policy == b.Policy }) {
		return models.AdminEvent{}, errConcurrentChange
	}
	var action string
	var subjects, before, after []string
	for _, edit := range e.edits {
		event, err := edit.publish(tx, actor)
		if err != nil {
			return models.AdminEvent{}, err
		}
		if event.Action != "" {
			action = event.Action
			subjects = append(subjects, event.Subject)
			before = append(before, event.Before)
			after = append(after, event.After)
		}
	}
	join := func(parts []string) string { return strings.Join(parts, ", ") }
	return models.AdminEvent{Action: action, Subject: join(subjects), Before: join(before), After: join(after)}, nil
}
