package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy/textdiff"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/ops/replay"
)

// checkedEditor is loadEditor with what is wrong with the draft.
func (s *Site) checkedEditor(r *request) (editor views.PolicyEditor, remarks views.Remarks, err error) {
	editor, live, err := s.loadEditor(r)
	if err != nil || !editor.CanEdit {
		return editor, remarks, err
	}
	loaded, err := s.ops.Policies.CheckPolicy(r.ctx, r.actor, live, []byte(editor.Draft.Text))
	if refused := formError(err); refused != nil {
		remarks.Problems = refused.Problems
		err = nil
	} else if err == nil {
		remarks.Notices = loaded.Notices
	}
	return editor, remarks, err
}

func (s *Site) policyText(r *request) error {
	editor, remarks, err := s.checkedEditor(r)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.PolicyTextPage(editor, remarks, ""))
}

func (r *request) typedDraft() models.PolicyDraft {
	return models.PolicyDraft{Text: strings.ReplaceAll(r.FormValue("text"), "\r\n", "\n"), Base: positiveNumber(r.FormValue("base"))}
}

// showUnsaved shows typed text that was refused. If the draft has changed meanwhile, it also shows how the two differ.
func (s *Site) showUnsaved(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		editor, _, err := s.loadEditor(r)
		if err != nil {
			return err
		}
		if status == http.StatusConflict {
			editor.Stored = &views.StoredDraft{Digest: editor.Digest, Diff: textdiff.Compare(editor.Draft.Text, r.typedDraft().Text)}
			editor.Digest = r.FormValue("replaces")
		}
		editor.Draft = r.typedDraft()
		return r.show(status, views.PolicyTextPage(editor, views.Remarks{}, form.Error))
	}
}

func (s *Site) saveText(r *request) error {
	replaces := cmp.Or(r.FormValue("overwrite"), r.FormValue("replaces"))
	_, err := s.ops.Policies.SaveDraft(r.ctx, r.actor, r.policyRef(), r.typedDraft(), replaces)
	switch {
	case err != nil:
		return redisplayForm(r, err, s.showUnsaved(r))
	case r.FormValue("then") == "review":
		return redirect(r.Context, r.policyPath("review"))
	}
	return r.redirectWithResult(nil, "Your draft is saved. It takes effect when you publish.", r.policyPath("text"))
}

// checkText is the save that the editor's script makes after each pause in typing.
func (s *Site) checkText(r *request) error {
	typed := r.typedDraft()
	saved, err := s.ops.Policies.SaveDraft(r.ctx, r.actor, r.policyRef(), typed, r.FormValue("replaces"))
	if err != nil {
		return err
	}
	// The answer carries the stored draft's digest, which a page with an older text must not take for its own.
	if saved.Text != typed.Text && saved.Changed() {
		return &core.Error{Kind: core.Conflict, Message: "Your draft was changed in the table or in another tab. Reload to see it."}
	}
	editor, remarks, err := s.checkedEditor(r)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.CheckedDraft(editor, remarks))
}

func (s *Site) discardDraft(r *request) error {
	err := s.ops.Policies.DiscardSeenDraft(r.ctx, r.actor, r.policyRef(), r.FormValue("digest"))
	return r.redirectWithResult(err, "Your draft is discarded.", r.policyPath())
}

func (s *Site) catchUpDraft(r *request) error {
	merge := r.FormValue("merge") != ""
	conflicts, err := s.ops.Policies.CatchUpDraft(r.ctx, r.actor, r.policyRef(), positiveNumber(r.FormValue("seen")), merge)
	if conflicts > 0 {
		if err == nil {
			err = core.Invalidf("", "You both changed some of the same lines. The text shows both versions of them, for you to choose.")
		}
		return r.redirectWithResult(err, "", r.policyPath("text"))
	}
	back := r.policyPath("review")
	if !merge {
		return r.redirectWithResult(err, "Your draft is unchanged. Publishing it will undo their changes, which stay in the history.", back)
	}
	switch r.FormValue("view") {
	case "Table":
		back = r.policyPath()
	case "Text":
		back = r.policyPath("text")
	}
	return r.redirectWithResult(err, "Your draft now contains their changes and yours.", back)
}

func (s *Site) showReview(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		editor, live, err := s.loadEditor(r)
		if err != nil {
			return err
		}
		page := views.PolicyReview{PolicyEditor: editor, Form: form}
		if editor.Draft.Text == live.Text || len(editor.Newer) > 0 {
			return r.show(status, views.PolicyReviewPage(page))
		}
		review, err := s.ops.Policies.ReviewPolicy(r.ctx, r.actor, live, []byte(editor.Draft.Text))
		if refused := formError(err); refused != nil {
			page.Problems = refused.Problems
		} else if err != nil {
			return err
		}
		found := review.Replay
		page.Notices = review.Notices
		page.Warnings = review.Warnings
		page.Loosenings = review.Loosenings
		page.Tools = review.Tools
		page.Diff = textdiff.Compare(live.Text, review.Text)
		page.Converted = review.Text != editor.Draft.Text
		page.Calls = found.Calls
		page.Unchanged = found.Unchanged
		page.Since = models.At(found.Since)
		page.Partial = found.Partial
		page.Unassigned = found.Unassigned
		tones := map[replay.Effect]views.Tone{
			replay.Denied:  views.Bad,
			replay.Held:    views.Warn,
			replay.Allowed: views.Warn,
			replay.Unasked: views.Warn,
		}
		for _, group := range found.Groups {
			page.Groups = append(page.Groups, views.ChangedCalls{Effect: string(group.Effect), Headline: group.Headline(),
				Tone: cmp.Or(tones[group.Effect], views.Plain), Calls: group.Calls})
		}
		return r.show(status, views.PolicyReviewPage(page))
	}
}

func (s *Site) publishDraft(r *request) error {
	published, err := s.ops.Policies.PublishDraft(r.ctx, r.actor, r.policyRef(), r.FormValue("reviewed"), r.FormValue("note"))
	if err != nil {
		r.Request().URL.Path = r.policyPath("review") // which the page's own links build on
		return redisplayForm(r, err, s.showReview(r))
	}
	return r.redirectWithResult(nil, fmt.Sprintf("Version %d is active from the next call.", published.Version), r.policyPath())
}

func (s *Site) recordAsTest(r *request) error {
	draft, line, err := s.ops.Policies.DraftRecordAsTest(r.ctx, r.actor, positiveNumber(r.Param("seq")))
	if err != nil {
		return r.redirectWithResult(err, "", r.path("audit", r.Param("seq")))
	}
	to := r.path(views.PolicyPath(draft.Live.Server.Slug, draft.Live.Name, "text")...)
	if line == 0 {
		return r.redirectWithResult(nil, "The policy has this test already.", to)
	}
	return r.redirectWithResult(nil,
		"The call is a test in your draft. Every member can read a published policy, so trim any private arguments.",
		fmt.Sprint(to, "#L", line))
}
