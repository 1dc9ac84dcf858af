package proxy

import (
	"sync"

	"toolgate/models"
	"toolgate/proxy/internal/paging"
	"toolgate/proxy/wire"
)

// maxPagingEntries bounds the items and cursors that a replica remembers for one team's clients.
const maxPagingEntries = 50_000

// listPasses follows a team's clients through lists that have several pages. A client whose
// requests are spread over replicas goes around a loop a few more times before one stops it.
type listPasses struct {
	mu      sync.Mutex
	passes  map[string]*listPass
	entries int
}

type listPass struct {
	pages paging.Pages
	// next is the cursor that the client was last sent.
	next string
}

// repeats adds a page, and reports whether the client has followed the cursors to one that it has had.
func (l *listPasses) repeats(client string, asked wire.Value, items []wire.Value, next string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.passes == nil || l.entries > maxPagingEntries {
		l.passes = map[string]*listPass{}
		l.entries = 0
	}
	pass := l.passes[client]
	// A client that starts again, or asks for a page again, is in no loop.
	if cursor, given := wire.AsString(asked); pass == nil || !given || cursor != pass.next {
		pass = new(listPass)
		l.passes[client] = pass
	}
	pass.next = next
	l.entries += len(items) + 1
	return pass.pages.Repeats(items, next)
}

// stopListLoop ends a list whose cursors go around in a circle, which a client would follow forever.
func (r *relay) stopListLoop(message *wire.Reply) *wire.Reply {
	key := wire.ListKey(r.message.Method)
	if key == "" {
		return message
	}
	next, more := wire.AsString(message.Result.Get("nextCursor"))
	if !more {
		return message
	}
	client := models.Digest(r.agent.ID, r.session.ID, r.server.ID, key)
	items := wire.FirstElements(message.Result.Get(key), wire.MaxWidth)
	if !r.team.lists.repeats(client, r.message.Params.Get("cursor"), items, next) {
		return message
	}
	ended, err := wire.ParseReply(message.WithResult(message.Result.Without("nextCursor").With(key, wire.Array())))
	if err != nil {
		return message
	}
	return ended
}
