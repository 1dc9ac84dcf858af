package teamconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/teams"
	"toolgate/web/ops/audit"
)

const (
	pushesPerHour = 300
	// lockLimit bounds how long calls wait for a push's transaction.
	lockLimit = 10 * time.Second
)

var errRehearsed = errors.New("the transaction was only a rehearsal")

// Request is a team's files, to be applied.
type Request struct {
	Files     map[string]string `json:"files" jsonschema:"Each file's text by its path, as GET /config gives them."`
	Variables map[string]string `json:"variables,omitempty" jsonschema:"The values of the ${NAME} references. One that is left out keeps its stored value."`
	Note      string            `json:"note,omitempty" jsonschema:"For the policies' history and the admin log, such as a commit."`
	DryRun    bool              `json:"dry_run,omitempty" jsonschema:"Change nothing, and replay recorded calls under the changed policies."`
	Delete    bool              `json:"delete,omitempty" jsonschema:"Delete the servers, named policies, groups, overrides and channels that the files leave out."`
}

// Result is what a push changed, or would change.
type Result struct {
	Changes []Change `json:"changes"`
	Kept    []string `json:"kept" jsonschema:"What the files leave out, and only delete would remove."`
	Notes   []string `json:"notes"`
}

// push is one Request on its way.
type push struct {
	*Service
	actor   core.Actor
	request Request
	last    lastPush
	before  *state
	wanted  config

	prepared []preparedServer
	policies []changedPolicy
	// references are the files' own, by secretKey.
	references map[string]models.ConfigSecret

	problems problems
	// These are sets, since a rehearsal meets the same things as the push.
	notes, kept, unset map[string]bool
}

// Push makes the team match its files. If anything in them is refused, nothing changes.
func (s *Service) Push(ctx context.Context, actor core.Actor, request Request) (result Result, err error) {
	p := &push{Service: s, actor: actor, request: request, references: map[string]models.ConfigSecret{},
		notes: map[string]bool{}, kept: map[string]bool{}, unset: map[string]bool{}}
	if err := actor.Require(models.ManageTeam); err != nil {
		return result, err
	}
	if err := s.pushes.Take(actor.Team.ID, pushesPerHour, s.store.Now()); err != nil {
		return result, err
	}
	if p.last, p.before, err = s.load(ctx, actor); err != nil {
		return result, err
	}
	if p.request.Note, err = core.CleanLine("note", "The note", cmp.Or(request.Note, "Pushed from files"), 400); err != nil {
		return result, err
	}
	if err := p.check(ctx); err != nil {
		return result, err
	}
	err = p.transact(ctx, request.DryRun, func(ctx context.Context) (err error) {
		result.Changes, err = p.apply(ctx)
		return err
	})
	if err == nil && request.DryRun {
		err = p.addReplays(ctx, result.Changes)
	}
	if len(p.unset) > 0 {
		p.note("Not set, so their stored values stay: %s.", strings.Join(slices.Sorted(maps.Keys(p.unset)), ", "))
	}
	result.Kept = slices.Sorted(maps.Keys(p.kept))
	result.Notes = slices.Sorted(maps.Keys(p.notes))
	return result, err
}

// check does all that is slow: it tries servers and compiles policies.
func (p *push) check(ctx context.Context) error {
	p.wanted = parse(p.request.Files, &p.problems)
	if err := p.problems.err(); err != nil {
		return err
	}
	p.checkOwners()
	p.prepareServers(ctx)
	if err := p.problems.err(); err != nil {
		return err
	}
	if !slices.ContainsFunc(sortedRefs(p.wanted.policies), p.changesPolicy) {
		return nil
	}
	// A policy's tests must meet the tools as the push will leave them.
	err := p.transact(ctx, true, func(ctx context.Context) error {
		p.applySettings(ctx)
		if p.problems.internal != nil {
			return p.problems.internal
		}
		return p.findChangedPolicies(ctx)
	})
	if err != nil {
		return err
	}
	p.checkPolicies(ctx)
	return p.problems.err()
}

func (p *push) transact(ctx context.Context, rehearse bool, run func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	err := p.store.Together(limited, p.actor.Team.ID, func(ctx context.Context) error {
		if err := run(ctx); err != nil || !rehearse {
			return err
		}
		return errRehearsed
	})
	switch {
	case err == nil || errors.Is(err, errRehearsed):
		return nil
	case limited.Err() != nil && ctx.Err() == nil:
		message := fmt.Sprintf("Nothing was changed, because storing it all would hold up calls for over %s. Push it in parts.", lockLimit)
		return &core.Error{Kind: core.TooLarge, Message: message}
	}
	return err
}

// applySettings applies all but the policies and their assignments.
func (p *push) applySettings(ctx context.Context) {
	if file := p.wanted.team; file != nil {
		_, err := p.ops.Teams.UpdateTeam(ctx, p.actor, teams.TeamSpec{Name: file.Name, SelfApproval: file.SelfApproval})
		p.problems.check(TeamPath, err)
		spec := audit.RecordSettingsSpec{Arguments: file.Arguments}
		if file.RetentionDays != nil && *file.RetentionDays != *p.before.team.RetentionDays {
			spec.RetentionDays = file.RetentionDays
		}
		_, err = p.ops.Audit.SetRecordSettings(ctx, p.actor, spec)
		p.problems.check(TeamPath, err)
	}
	p.applyGroups(ctx)
	p.applyChannels(ctx)
	known := len(p.problems.lines)
	p.applyServers(ctx)
	if len(p.problems.lines) == known {
		p.applyTools(ctx)
	}
}

func (p *push) apply(ctx context.Context) ([]Change, error) {
	p.applySettings(ctx)
	p.applyPolicies(ctx)
	if err := p.problems.err(); err != nil {
		return nil, err
	}
	references := p.before.secrets.forSnapshot()
	maps.Copy(references, p.references)
	maps.DeleteFunc(references, func(_ string, secret models.ConfigSecret) bool { return secret.Template == "" })
	after, err := p.read(ctx, p.actor, references)
	if err != nil {
		return nil, err
	}
	changes := compare(p.before.snapshot(), after.snapshot())
	for _, drift := range driftOf(p.last, p.before) {
		if at := slices.IndexFunc(changes, func(change Change) bool { return change.Path == drift.Path }); at >= 0 {
			changes[at].Drifted = true
		}
	}
	return changes, p.remember(ctx, after, len(changes))
}

// remember stores what the push left, unless that is what the last one left.
func (p *push) remember(ctx context.Context, after *state, changes int) error {
	snapshot := after.snapshot()
	plain, err := p.wanted.render()
	if err != nil {
		return err
	}
	for path, source := range p.request.Files {
		if plain[path] == after.files[path] && source != plain[path] {
			snapshot.Sources[path] = source
		}
	}
	paths := slices.Sorted(maps.Keys(p.request.Files))
	if changes == 0 && slices.Equal(paths, p.last.Paths) && reflect.DeepEqual(snapshot, p.last.ConfigSnapshot) {
		return nil
	}
	return core.Change(ctx, p.store, p.actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		pushed := models.ConfigPush{Paths: paths, Author: p.actor.Member.Email, Note: p.request.Note}
		if err := tx.PutConfigPush(pushed, snapshot); err != nil {
			return event, fmt.Errorf("store the push: %w", err)
		}
		after := fmt.Sprintf("%d of %d files changed: %s", changes, len(paths), p.request.Note)
		return models.AdminEvent{Action: "config.push", Subject: p.actor.Team.Slug, After: after}, nil
	})
}

func (p *push) addReplays(ctx context.Context, changes []Change) (err error) {
	for _, changed := range p.policies {
		at := slices.IndexFunc(changes, func(change Change) bool { return change.Path == PolicyPath(changed.ref) })
		if at < 0 {
			continue
		}
		if changes[at].Review, err = p.replay(ctx, changed.ref); err != nil {
			return err
		}
	}
	return nil
}

func (p *push) note(format string, args ...any) { p.notes[fmt.Sprintf(format, args...)] = true }

// leftOver reports whether something that the files leave out is to be deleted. If not, the result says that it was kept.
func (p *push) leftOver(path, what string) bool {
	if !p.request.Delete {
		p.kept[path+": "+what] = true
	}
	return p.request.Delete
}
