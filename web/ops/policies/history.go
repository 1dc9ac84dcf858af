package policies

import (
	"context"
	"fmt"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// VersionsPerPage is the length of one page of a policy's history.
const VersionsPerPage = 50

// PolicyVersion returns a document as it was published.
func (s *Service) PolicyVersion(ctx context.Context, actor core.Actor, policyID string, version int64) (models.PolicyVersion, error) {
	return core.Read(ctx, s.store, actor).PolicyVersion(policyID, version)
}

// PolicyText returns a version's text. Before the first, that of a baseline is the
// one that its editor starts with, and any other policy's is empty.
func (s *Service) PolicyText(ctx context.Context, actor core.Actor, live LivePolicy, version int64) (string, error) {
	return versionText(core.Read(ctx, s.store, actor), live, version)
}

func versionText(store *models.TeamStore, live LivePolicy, version int64) (string, error) {
	switch {
	case version == live.Version:
		return live.Text, nil
	case version == 0 && live.IsBaseline():
		return emptyBaseline, nil
	case version == 0:
		return "", nil
	}
	found, err := store.PolicyVersion(live.ID, version)
	return found.Text, err
}

// PolicyByID finds the policy that a version belongs to, unless it was deleted.
func (s *Service) PolicyByID(ctx context.Context, actor core.Actor, id string) (live LivePolicy, err error) {
	store := core.Read(ctx, s.store, actor)
	if live.Policy, err = store.PolicyByID(id); err != nil {
		return live, fmt.Errorf("load policy: %w", err)
	}
	if live.IsBaseline() {
		return live, nil
	}
	if live.Server, err = store.Server(live.ServerID); err != nil {
		return live, fmt.Errorf("load server: %w", err)
	}
	return live, nil
}

// PolicyHistory returns a page of versions without their text, newest first, from
// below a version if that is set.
func (s *Service) PolicyHistory(ctx context.Context, actor core.Actor, live LivePolicy, before int64) ([]models.PolicyVersion, error) {
	return core.Read(ctx, s.store, actor).PolicyHistory(live.ID, before, VersionsPerPage)
}

// RollBackPolicy publishes an earlier version's text as the next version.
func (s *Service) RollBackPolicy(ctx context.Context, actor core.Actor, ref PolicyRef, to int64, basedOn *int64) (Published, error) {
	live, err := s.policyToChange(ctx, actor, ref)
	if err != nil {
		return Published{}, err
	}
	earlier, err := s.PolicyVersion(ctx, actor, live.ID, to)
	if err != nil {
		return Published{}, err
	}
	return s.PublishPolicy(ctx, actor, ref,
		Publication{Source: []byte(earlier.Text), Note: fmt.Sprintf("Rolled back to version %d", to), BasedOn: basedOn})
}
