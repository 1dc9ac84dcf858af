package policies

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// Compiling a policy can take seconds, and calls wait for whoever holds a write transaction:
// on SQLite, the calls of every team. So a change compiles first, then checks in its transaction
// that nothing it read has changed, and starts again if something has.

// maxEditAttempts bounds how often one edit starts again. Each failed attempt means that another change succeeded.
const maxEditAttempts = 100

// errConcurrentChange means that an attempt was based on something that has changed since.
var errConcurrentChange = errors.New("another version was published meanwhile")

// retryEdit repeats attempt while it returns errConcurrentChange. A team's edits on this replica run one
// at a time, so that they do not use up each other's attempts.
func (s *Service) retryEdit(ctx context.Context, teamID string, attempt func() error) error {
	unlock, err := s.editLocks.lock(ctx, teamID)
	if err != nil {
		return fmt.Errorf("wait for another edit: %w", err)
	}
	defer unlock()
	for range maxEditAttempts {
		if err := attempt(); !errors.Is(err, errConcurrentChange) {
			return err
		}
	}
	return &core.Error{Kind: core.Conflict, Message: "The policy or its tools kept changing, so nothing was saved. Try again."}
}

// checkUnchanged returns errConcurrentChange if a server's policy, or the tools that its tests ran with, changed after it was read.
func checkUnchanged(tx *models.TeamTx, read LivePolicy) error {
	current, err := livePolicy(&tx.TeamStore, read.Ref())
	if err != nil {
		return err
	}
	if current.ID != read.ID || current.Version != read.Version || current.Server.ToolsVersion != read.Server.ToolsVersion {
		return errConcurrentChange
	}
	return nil
}

// compiledEdit is a checked change to a server's policy that is not stored yet.
type compiledEdit struct {
	base   LivePolicy
	loaded *policy.Loaded
	note   string
}

// compileEdit applies edit to a server's policy and checks the result. It must not run in a transaction.
func (s *Service) compileEdit(
	store *models.TeamStore,
	live LivePolicy,
	note string,
	edit func(text string) (string, error),
) (compiledEdit, error) {
	text, err := edit(live.Text)
	if err != nil {
		return compiledEdit{}, invalidPolicy(err)
	}
	loaded, err := s.load(live, []byte(text), store.ToolSummaries)
	if err != nil {
		return compiledEdit{}, err
	}
	return compiledEdit{base: live, loaded: loaded, note: note}, nil
}

// publish stores the edit, or returns errConcurrentChange.
func (e compiledEdit) publish(tx *models.TeamTx, actor core.Actor) (models.AdminEvent, error) {
	if err := checkUnchanged(tx, e.base); err != nil {
		return models.AdminEvent{}, err
	}
	_, event, err := storeVersion(tx, actor, e.base, e.loaded, e.note)
	return event, err
}

// teamLocks is one mutex for each team. The zero value is ready to use.
type teamLocks struct {
	held sync.Map // team id → chan struct{}, closed on unlock
}

func (l *teamLocks) lock(ctx context.Context, teamID string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(teamID, released)
		if !taken {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		l.held.Delete(teamID)
		close(released)
	}, nil
}
