package turns

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"toolgate/web/internal/core"
)

func TestUnreadRepliesFillOnlyTheirTeamsShare(t *testing.T) {
	const large = replyBytes / 4 / copiesOfReply
	queues := new(Queues)
	// send runs meanwhile after its reply has been counted, and before the client has read it.
	send := func(teamID, method string, bytes int, meanwhile func()) error {
		c := contextFor(t.Context(), method, "/agents", httptest.NewRecorder())
		return queues.Run(c, teamID, func() error {
			if err := CountReply(c, bytes); err != nil {
				return err
			}
			_, err := c.Response().Write(nil)
			meanwhile()
			return err
		})
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Error(err)
		}
	}
	nothing := func() {}
	whileFull := func() {
		if refusal := core.Public(send("slow", http.MethodGet, large, nothing)); refusal == nil || refusal.Kind != core.Throttled {
			t.Errorf("a third large reply got %v", refusal)
		}
		must(send("slow", http.MethodGet, 1000, nothing))
		must(send("slow", http.MethodPost, large, nothing))
		must(send("other", http.MethodGet, large, nothing))
	}
	must(send("slow", http.MethodGet, large, func() { must(send("slow", http.MethodGet, large, whileFull)) }))
	must(send("slow", http.MethodGet, large, nothing))
}

// timedClient notes whether each write had a deadline.
type timedClient struct {
	http.ResponseWriter
	deadline, atWrite time.Time
}

func (c *timedClient) SetWriteDeadline(deadline time.Time) error {
	c.deadline = deadline
	return nil
}

func (c *timedClient) Write(data []byte) (int, error) {
	c.atWrite = c.deadline
	return len(data), nil
}

func TestAClientHasOnlySoLongToRead(t *testing.T) {
	client := &timedClient{ResponseWriter: httptest.NewRecorder()}
	c := contextFor(t.Context(), http.MethodGet, "/agents", client)
	err := new(Queues).Run(c, "team", func() error { return c.String(http.StatusOK, "a reply") })
	if err != nil || client.atWrite.IsZero() || !client.deadline.IsZero() {
		t.Errorf("the deadline was %v during the write and %v after it, with the error %v", client.atWrite, client.deadline, err)
	}
}
