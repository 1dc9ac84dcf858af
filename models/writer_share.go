package models

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// restPerWrite leaves four fifths of the writer's time to other teams.
	restPerWrite = 4
	// freeRest lets a few short writes follow each other at once.
	freeRest    = 20 * time.Millisecond
	longestRest = 2 * time.Second
	// callingFor is how long after a call its team counts as calling.
	callingFor = 2 * time.Second
)

// writerShare keeps one team's changes from filling SQLite's one writer, for which every team's calls wait. On
// PostgreSQL it keeps them from taking every connection of the pool, only to wait there for the team's lock.
type writerShare struct {
	// latest is the team that called last, and earlier the one before it.
	latest, earlier atomic.Pointer[callingTeam]
	teams           sync.Map // team id → *teamWrites
}

type callingTeam struct {
	id string
	at time.Time
}

// teamWrites runs one team's writes one at a time. Whoever holds running may use restsUntil.
type teamWrites struct {
	running    chan struct{}
	restsUntil time.Time
}

// HasOneWriter reports whether all teams' writes wait for each other, as on SQLite.
func (s *Store) HasOneWriter() bool { return !s.db.Postgres }

// NoteCalling says that a team is making calls, so that other teams' changes leave it room.
func (s *Store) NoteCalling(teamID string) {
	if s.HasOneWriter() {
		s.writerShare.noteCalling(teamID)
	}
}

// ShareWriter runs costly work for the writer that is no Write, such as the commit of a call with many limits, within the team's share.
func (s *Store) ShareWriter(ctx context.Context, teamID string, work func()) error {
	if !s.writerShare.othersAreCalling(teamID) {
		work()
		return nil
	}
	done, err := s.writerShare.wait(ctx, teamID)
	if err != nil {
		return err
	}
	began := time.Now()
	defer func() { done(time.Since(began)) }()
	work()
	return nil
}

func (w *writerShare) noteCalling(teamID string) {
	latest := w.latest.Load()
	if latest != nil && latest.id == teamID && time.Since(latest.at) < callingFor/2 {
		return
	}
	latest = w.latest.Swap(&callingTeam{teamID, time.Now()})
	if latest != nil && latest.id != teamID {
		w.earlier.Store(latest)
	}
}

func (w *writerShare) othersAreCalling(teamID string) bool {
	isOther := func(team *callingTeam) bool {
		return team != nil && team.id != teamID && time.Since(team.at) < callingFor
	}
	return isOther(w.latest.Load()) || isOther(w.earlier.Load())
}

// wait returns when the team may write. The caller then tells done how long it held the writer.
func (w *writerShare) wait(ctx context.Context, teamID string) (done func(held time.Duration), err error) {
	known, _ := w.teams.LoadOrStore(teamID, &teamWrites{running: make(chan struct{}, 1)})
	team := known.(*teamWrites)
	select {
	case team.running <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if !w.othersAreCalling(teamID) {
		return func(time.Duration) { <-team.running }, nil
	}
	if rest := team.restAt(time.Now()); rest > 0 {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			<-team.running
			return nil, ctx.Err()
		}
	}
	return func(held time.Duration) {
		team.noteWrite(time.Now(), held)
		<-team.running
	}, nil
}

func (t *teamWrites) restAt(now time.Time) time.Duration {
	if t.restsUntil.Before(now) {
		return 0
	}
	return max(0, t.restsUntil.Sub(now)-freeRest)
}

func (t *teamWrites) noteWrite(ended time.Time, held time.Duration) {
	owed := max(0, t.restsUntil.Sub(ended.Add(-held)))
	t.restsUntil = ended.Add(min(owed+restPerWrite*held, longestRest))
}
