package turns

import (
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"toolgate/proxy/budget"
	"toolgate/web/internal/core"
)

const (
	// replyBytes is the memory for replies that wait for their clients, of which a team may use half. It is apart
	// from the budget of the teams' calls, so that an agent cannot shut people out of the dashboard.
	replyBytes = 96 << 20
	// copiesOfReply is about how much is kept for each byte of a reply: its data, and the buffer that grew to hold it.
	copiesOfReply = 3
	// writeTimeout is how long a client may take over a reply, or over one piece of a long one.
	writeTimeout = time.Minute

	leaseKey = "turns.lease"
)

func (q *Queues) startLease(c echo.Context, teamID string) *budget.Lease {
	q.startReplies.Do(func() { q.replies = budget.New(replyBytes, 0, 0) })
	lease := new(budget.Lease)
	lease.Start(q.replies, teamID)
	c.Set(leaseKey, lease)
	return lease
}

// CountReply counts a reply that is about to be sent, until its request ends. It
// never refuses one that reports a change, since that has been made by now.
func CountReply(c echo.Context, bytes int) error {
	lease, ofTeam := c.Get(leaseKey).(*budget.Lease)
	if !ofTeam || lease.AddWork(copiesOfReply*int64(bytes)) == nil || c.Request().Method != http.MethodGet {
		return nil
	}
	const full = "This was not sent, because the replies that clients have yet to read are at their limit of %d MiB in all, " +
		"or half of that for one team. Try again in a minute."
	return &core.Error{Kind: core.Throttled, Message: fmt.Sprintf(full, replyBytes>>20)}
}

// writeInTime cuts off a client that does not read, which would otherwise keep its reply in memory for ever.
func writeInTime(w http.ResponseWriter, data []byte) (int, error) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // a connection without deadlines is merely less guarded
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return w.Write(data)
}
