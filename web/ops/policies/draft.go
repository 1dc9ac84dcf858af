package policies

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/web/internal/core"
)

// Draft is a policy as one member's editor has it. Until they change something,
// it is the version in force.
type Draft struct {
	Live LivePolicy
	models.PolicyDraft
}

// Changed reports whether there is anything to publish.
func (d Draft) Changed() bool { return d.Text != d.Live.Text }

// Outdated reports whether a version was published after the one that the draft started from.
func (d Draft) Outdated() bool { return d.Base != d.Live.Version }

// Digest names the draft's text, so that a form can say which one it was made from.
func (d Draft) Digest() string { return digestOf(d.Text) }

func digestOf(text string) string { return models.Digest(text)[:16] }

// The errors for a page that shows a draft which has changed since.
var (
	errStaleText = &core.Error{
		Kind:    core.Conflict,
		Message: "Your draft was changed in the table or in another tab after this text was loaded, so it was not overwritten.",
	}
	errStalePage = &core.Error{
		Kind:    core.Conflict,
		Message: "Your draft has changed since this page was loaded, so nothing was done. Check it and try again.",
	}
)

func draftKey(actor core.Actor, live LivePolicy) models.DraftKey {
	if live.IsBaseline() {
		return models.DraftKey{MemberID: actor.Member.ID}
	}
	return models.DraftKey{MemberID: actor.Member.ID, PolicyID: live.ID}
}

// Draft returns the actor's draft of a policy.
func (s *Service) Draft(ctx context.Context, actor core.Actor, ref PolicyRef) (Draft, error) {
	return draftOf(core.Read(ctx, s.store, actor), actor, ref)
}

func draftOf(store *models.TeamStore, actor core.Actor, ref PolicyRef) (Draft, error) {
	live, err := livePolicy(store, ref)
	if err != nil {
		return Draft{}, err
	}
	saved, err := store.PolicyDraft(draftKey(actor, live))
	if errors.Is(err, models.ErrNotFound) || saved.Text == live.Text || !actor.Can(ref.Permission()) {
		return Draft{live, models.PolicyDraft{Text: live.Text, Base: live.Version}}, nil
	}
	return Draft{live, saved}, err
}

// changeDraft stores what change makes of the actor's draft. change runs outside
// the team's lock, and again if another of the actor's requests came between.
func (s *Service) changeDraft(ctx context.Context, actor core.Actor, ref PolicyRef, change func(*Draft) error) (Draft, error) {
	for {
		before, err := s.Draft(ctx, actor, ref)
		if err != nil {
			return before, err
		}
		if err := actor.Require(ref.Permission()); err != nil {
			return before, err
		}
		draft := before
		if err := change(&draft); err != nil {
			return before, err
		}
		err = s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error { return storeDraft(tx, actor, before, &draft) })
		if !errors.Is(err, errConcurrentChange) {
			return draft, err
		}
	}
}

// storeDraft keeps only a draft that holds a change of its author's.
func storeDraft(tx *models.TeamTx, actor core.Actor, before Draft, draft *Draft) error {
	current, err := draftOf(&tx.TeamStore, actor, draft.Live.Ref())
	if err != nil {
		return err
	}
	if current.PolicyDraft != before.PolicyDraft || current.Live.Version != before.Live.Version {
		return errConcurrentChange
	}
	started, err := versionText(&tx.TeamStore, draft.Live, draft.Base)
	if err != nil {
		return err
	}
	if draft.Changed() && draft.Text != started {
		return tx.SavePolicyDraft(draftKey(actor, draft.Live), draft.PolicyDraft)
	}
	draft.PolicyDraft = models.PolicyDraft{Text: draft.Live.Text, Base: draft.Live.Version}
	return tx.DropPolicyDraft(draftKey(actor, draft.Live))
}

// SaveDraft stores typed text, sound or not. With a digest, it does so only in
// place of that draft, which keeps one tab from undoing another's work unseen.
func (s *Service) SaveDraft(
	ctx context.Context,
	actor core.Actor,
	ref PolicyRef,
	typed models.PolicyDraft,
	replaces string,
) (Draft, error) {
	return s.changeDraft(ctx, actor, ref, func(draft *Draft) error {
		typed.Text = strings.ToValidUTF8(strings.ReplaceAll(typed.Text, "\r\n", "\n"), "\ufffd")
		stale := replaces != "" && draft.Changed() && draft.Digest() != replaces && draft.Text != typed.Text
		switch {
		case len(typed.Text) > s.maxBytes():
			return &core.Error{
				Kind:    core.TooLarge,
				Message: fmt.Sprintf("The draft was not saved: a policy can have at most %d bytes.", s.maxBytes()),
			}
		case stale && replaces == digestOf(typed.Text):
			return nil // nothing was typed, so the newer draft stays
		case stale:
			return errStaleText
		case typed.Base > draft.Live.Version:
			typed.Base = 0 // of a deleted policy with the same name
		}
		draft.PolicyDraft = typed
		return nil
	})
}

// EditDraft applies a form's change to the actor's draft. Without a draft, it
// starts one from base, the version that the form showed. An edit that goes by
// position passes the digest of the text that it was made for.
func (s *Service) EditDraft(
	ctx context.Context,
	actor core.Actor,
	ref PolicyRef,
	base int64,
	digest string,
	edit PolicyEdit,
) (Draft, error) {
	store := core.Read(ctx, s.store, actor)
	return s.changeDraft(ctx, actor, ref, func(draft *Draft) (err error) {
		if !draft.Changed() && base > 0 {
			draft.Base = base
			if draft.Text, err = versionText(store, draft.Live, base); err != nil {
				return err
			}
		}
		if digest != "" && digest != draft.Digest() {
			return errStalePage
		}
		draft.Text, err = s.applyEdit(ctx, actor, draft.Live, draft.Text, edit)
		return err
	})
}

// DiscardDraft goes back to the version in force.
func (s *Service) DiscardDraft(ctx context.Context, actor core.Actor, ref PolicyRef) error {
	return s.DiscardSeenDraft(ctx, actor, ref, "")
}

// DiscardSeenDraft is DiscardDraft for only the draft with a digest, if one is given.
func (s *Service) DiscardSeenDraft(ctx context.Context, actor core.Actor, ref PolicyRef, digest string) error {
	_, err := s.changeDraft(ctx, actor, ref, func(draft *Draft) error {
		if digest != "" && draft.Changed() && digest != draft.Digest() {
			return errStalePage
		}
		draft.Text = draft.Live.Text
		draft.Base = draft.Live.Version
		return nil
	})
	return err
}

// CatchUpDraft moves an overtaken draft on to the version that its author has
// seen. With merge it takes in that version's changes, and returns the number of
// places where both changed the same lines; without, publishing will undo them.
func (s *Service) CatchUpDraft(ctx context.Context, actor core.Actor, ref PolicyRef, seen int64, merge bool) (conflicts int, err error) {
	store := core.Read(ctx, s.store, actor)
	_, err = s.changeDraft(ctx, actor, ref, func(draft *Draft) error {
		if seen <= draft.Base {
			return nil
		}
		started, err := versionText(store, draft.Live, draft.Base)
		if err != nil {
			return err
		}
		newer, err := store.PolicyVersion(draft.Live.ID, seen)
		if err != nil {
			return fmt.Errorf("load policy version: %w", err)
		}
		draft.Base = seen
		if merge {
			ours := textdiff.Side{Label: "your draft", Text: draft.Text}
			theirs := textdiff.Side{Label: fmt.Sprintf("version %d, by %s", seen, newer.Author), Text: newer.Text}
			draft.Text, conflicts = policy.Merge(started, ours, theirs)
		}
		return nil
	})
	return conflicts, err
}

// PublishDraft publishes the actor's draft, if it is still the one that they reviewed.
func (s *Service) PublishDraft(ctx context.Context, actor core.Actor, ref PolicyRef, reviewed, note string) (Published, error) {
	draft, err := s.Draft(ctx, actor, ref)
	if err != nil {
		return Published{}, err
	}
	if err := actor.Require(ref.Permission()); err != nil {
		return Published{}, err
	}
	if draft.Digest() != reviewed {
		return Published{}, &core.Error{
			Kind:    core.Conflict,
			Message: "Your draft has changed since you reviewed it, so nothing was published. This is the review of it as it is now.",
		}
	}
	return s.PublishPolicy(ctx, actor, ref, Publication{Source: []byte(draft.Text), Note: note, BasedOn: &draft.Base, endsDraft: true})
}
