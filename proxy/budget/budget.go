// Package budget shares out the memory that large messages take while they pass through one replica.
package budget

import (
	"context"
	"fmt"
	"sync"
)

// freeBytes of each lease are not counted, so that ordinary calls take no shared lock and are never refused.
const freeBytes = 64 << 10

// Budget counts the bytes that each team holds. A nil Budget has no limit.
type Budget struct {
	// A team may hold up to share of the total, or requestShare if it is for a request, which leaves room for answers.
	total, share, requestShare int64
	// reserve is what a team that holds little may have while others have used up the total.
	reserve int64

	mu     sync.Mutex
	used   int64
	byTeam map[string]int64
}

// New returns a Budget of total bytes. It grows that if one team could not otherwise have the largest request and answer at once.
func New(total, largestRequest, largestAnswer int64) *Budget {
	share := max(total/2, largestRequest+largestAnswer)
	return &Budget{
		total: max(total, share), share: share, requestShare: max(total/4, largestRequest), reserve: total / 32,
		byTeam: map[string]int64{},
	}
}

// Exceeded says that a message does not fit now.
type Exceeded struct {
	Limit int64
	// Shared is set if the limit is that of all teams together.
	Shared bool
}

func (e *Exceeded) Error() string {
	whose := "the team has"
	if e.Shared {
		whose = "this Toolgate has"
	}
	return fmt.Sprintf("%s reached its limit of %d MiB of large messages in flight (--max-bytes-in-flight)", whose, e.Limit>>20)
}

func (b *Budget) take(teamID string, bytes, share int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.byTeam[teamID] + bytes
	limit := b.total
	if held <= b.reserve {
		limit += b.total / 4
	}
	switch {
	case held > share:
		return &Exceeded{Limit: share}
	case b.used+bytes > limit:
		return &Exceeded{Limit: b.total, Shared: true}
	}
	b.used += bytes
	b.byTeam[teamID] = held
	return nil
}

func (b *Budget) giveBack(teamID string, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= bytes
	b.byTeam[teamID] -= bytes
	if b.byTeam[teamID] == 0 {
		delete(b.byTeam, teamID)
	}
}

// Lease is the memory that one message, or one request with its answers, holds. Its zero value has no limit.
type Lease struct {
	mu     sync.Mutex
	budget *Budget
	teamID string
	// bytes is all that it holds, and counted the part of that which the budget knows of.
	bytes, counted int64
}

// Start says whose lease it is.
func (l *Lease) Start(budget *Budget, teamID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budget = budget
	l.teamID = teamID
}

// AddRequest counts bytes from a client. Its error is an *Exceeded.
func (l *Lease) AddRequest(bytes int64) error { return l.add(bytes, true) }

// CountWhole also counts the bytes of a request that are otherwise free, and a copy of them. Its error is an *Exceeded.
func (l *Lease) CountWhole() error {
	l.mu.Lock()
	free := min(l.bytes, freeBytes)
	l.mu.Unlock()
	return l.AddRequest(freeBytes + free)
}

// AddAnswer counts bytes from a server. Its error is an *Exceeded.
func (l *Lease) AddAnswer(bytes int64) error { return l.add(bytes, false) }

// AddWork counts an estimate of what it takes to show something. However large that is, it fits beside the team's requests.
func (l *Lease) AddWork(bytes int64) error {
	if l.budget != nil {
		bytes = min(bytes, l.budget.share-l.budget.requestShare)
	}
	return l.add(bytes, false)
}

func (l *Lease) add(bytes int64, isRequest bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if more := l.bytes + bytes - freeBytes - l.counted; l.budget != nil && more > 0 {
		share := l.budget.share
		if isRequest {
			share = l.budget.requestShare
		}
		if err := l.budget.take(l.teamID, more, share); err != nil {
			return err
		}
		l.counted += more
	}
	l.bytes += bytes
	return nil
}

// Release gives back all that the lease holds. It can be used again.
func (l *Lease) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counted > 0 {
		l.budget.giveBack(l.teamID, l.counted)
	}
	l.bytes = 0
	l.counted = 0
}

// ReleaseWith is Release for bytes that live on while a client is answered. It waits for the end of ctx
// if that is such a request's, as ForRequest marks it.
func (l *Lease) ReleaseWith(ctx context.Context) {
	l.mu.Lock()
	counted := l.counted
	l.mu.Unlock()
	if request, ok := ctx.Value(requestKey{}).(context.Context); ok && counted > 0 {
		context.AfterFunc(request, l.Release)
		return
	}
	l.Release()
}

type requestKey struct{}

// ForRequest marks the context of a client's request, or of a job that ends it when it is done.
func ForRequest(ctx context.Context) context.Context {
	return context.WithValue(ctx, requestKey{}, ctx)
}

// Unmarked undoes ForRequest, for answers that their reader counts itself, or does not keep.
func Unmarked(ctx context.Context) context.Context { return context.WithValue(ctx, requestKey{}, nil) }
