package policies

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// Publication is a document to be published as a policy's next version.
type Publication struct {
	Source []byte
	Note   string
	// BasedOn is the version that the author started from, or nil to overwrite any.
	BasedOn *int64
	// endsDraft drops the author's draft along with publishing.
	endsDraft bool
}

// Published is the version that is now in force.
type Published struct {
	PolicyID string           `json:"policy_id"`
	Version  int64            `json:"version"`
	Notices  []policy.Problem `json:"notices"`
}

// PublishPolicy checks a document and makes it a policy's next version. If it is
// refused, the published one stays in force.
func (s *Service) PublishPolicy(ctx context.Context, actor core.Actor, ref PolicyRef, publication Publication) (Published, error) {
	for {
		published, err := s.tryPublishing(ctx, actor, ref, publication)
		if !errors.Is(err, errConcurrentChange) {
			return published, err
		}
	}
}

// tryPublishing checks the document outside the team's lock, which every call waits for.
func (s *Service) tryPublishing(ctx context.Context, actor core.Actor, ref PolicyRef, publication Publication) (Published, error) {
	live, err := s.policyToChange(ctx, actor, ref)
	if err != nil {
		return Published{}, err
	}
	note, err := core.CleanLine("note", "The note", publication.Note, 450)
	if err != nil {
		return Published{}, err
	}
	if base := publication.BasedOn; base != nil && *base != live.Version && string(publication.Source) != live.Text {
		return Published{}, versionConflict(core.Read(ctx, s.store, actor), live, *base)
	}
	loaded, err := s.CheckPolicy(ctx, actor, live, publication.Source)
	if err != nil {
		return Published{}, err
	}
	var published Published
	err = core.Change(ctx, s.store, actor, ref.Permission(), func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		current, err := livePolicy(&tx.TeamStore, ref)
		if err != nil {
			return event, err
		}
		if current.ID != live.ID || current.Version != live.Version {
			return event, errConcurrentChange
		}
		if publication.endsDraft {
			if err := tx.DropPolicyDraft(draftKey(actor, live)); err != nil {
				return event, fmt.Errorf("delete draft: %w", err)
			}
		}
		published, event, err = storeVersion(tx, actor, live, loaded, note)
		return event, err
	})
	return published, err
}

func versionConflict(store *models.TeamStore, live LivePolicy, base int64) error {
	message := fmt.Sprintf("The policy is at version %d, and has no version %d.", live.Version, base)
	if newest, err := store.PolicyVersion(live.ID, live.Version); err == nil && base < live.Version {
		message = fmt.Sprintf("%s published version %d after the version %d that you started from, so nothing was published.",
			newest.Author, live.Version, base)
	}
	return &core.Error{Kind: core.Conflict, Message: message}
}

// storeVersion makes no version of a text that is in force already.
func storeVersion(
	tx *models.TeamTx,
	actor core.Actor,
	live LivePolicy,
	loaded *policy.Loaded,
	note string,
) (Published, models.AdminEvent, error) {
	if loaded.Text == live.Text && live.Version > 0 {
		return Published{PolicyID: live.ID, Version: live.Version, Notices: loaded.Notices}, models.AdminEvent{}, nil
	}
	next, err := tx.PublishPolicy(live.ServerID, live.Name, loaded.Text, actor.Member.Email, note)
	if err != nil {
		return Published{}, models.AdminEvent{}, fmt.Errorf("publish policy: %w", err)
	}
	event := models.AdminEvent{
		Action:  "policy.publish",
		Subject: live.Ref().String(),
		Before:  fmt.Sprintf("version %d", live.Version),
		After:   strings.TrimSpace(fmt.Sprintf("version %d %s", next.Version, note)),
	}
	return Published{PolicyID: next.ID, Version: next.Version, Notices: loaded.Notices}, event, nil
}
