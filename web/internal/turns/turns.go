// Package turns makes a team's requests to the dashboard and the API take turns, so that a script which sends
// many at once cannot fill the processors or the database's connections. It knows nothing of what they do.
package turns

import (
	"context"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"toolgate/proxy/budget"
)

// kind says how long a request keeps the next one waiting, and how many may run on after that.
type kind struct {
	patience time.Duration
	overdue  int
}

// Each kind has its own queue, so that pausing a server does not wait for exports.
var (
	// computing requests only use the processor and the database.
	computing = kind{patience: time.Second, overdue: 1}
	// changing requests are short, unless they wait for a server, which costs nothing.
	changing = kind{patience: 50 * time.Millisecond, overdue: 32}
)

func kindOf(c echo.Context) kind {
	route := c.Path()
	aboutAPolicy := strings.Contains(route, "/polic") || strings.Contains(route, "/baseline")
	// These pages wait for a server's OAuth, or for Stripe.
	waits := strings.HasSuffix(route, "/connections/finish") || strings.Contains(route, "/billing")
	if (c.Request().Method == http.MethodGet && !waits) || aboutAPolicy {
		return computing
	}
	return changing
}

// Queues holds the queues of the teams that have requests under way. Its zero value is ready for use.
type Queues struct {
	mu     sync.Mutex
	queues map[queueKey]*queue

	startReplies sync.Once
	replies      *budget.Budget
}

type queueKey struct {
	teamID string
	kind   kind
}

type queue struct {
	patience         time.Duration
	running, overdue chan struct{}
	requests         int
}

// Run calls handle in the team's turn. Sending the response takes no turn, since that waits for the client.
func (q *Queues) Run(c echo.Context, teamID string, handle func() error) error {
	key := queueKey{teamID, kindOf(c)}
	response := c.Response()
	writer := &yieldingWriter{ResponseWriter: response.Writer, ctx: c.Request().Context(), queue: q.join(key)}
	defer q.leave(key)
	if err := writer.takeTurn(); err != nil {
		return err
	}
	defer q.startLease(c, teamID).Release()
	defer c.Set(leaseKey, nil)
	response.Writer = writer
	defer func() {
		writer.endTurn()
		response.Writer = writer.ResponseWriter
	}()
	return handle()
}

func (q *Queues) join(key queueKey) *queue {
	q.mu.Lock()
	defer q.mu.Unlock()
	joined := q.queues[key]
	if joined == nil {
		halfOfTheProcessors := max(1, runtime.GOMAXPROCS(0)/2)
		joined = &queue{
			patience: key.kind.patience,
			running:  make(chan struct{}, halfOfTheProcessors),
			overdue:  make(chan struct{}, key.kind.overdue),
		}
		if q.queues == nil {
			q.queues = map[queueKey]*queue{}
		}
		q.queues[key] = joined
	}
	joined.requests++
	return joined
}

func (q *Queues) leave(key queueKey) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queues[key].requests--
	if q.queues[key].requests == 0 {
		delete(q.queues, key)
	}
}

// take waits for a turn. One that lasts too long goes on among the overdue, once there is room there.
func (q *queue) take(ctx context.Context) (end func(), err error) {
	select {
	case q.running <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ended := make(chan struct{})
	timer := time.AfterFunc(q.patience, func() {
		select {
		case q.overdue <- struct{}{}:
			<-q.running
			<-ended
			<-q.overdue
		case <-ended:
			<-q.running
		}
	})
	return sync.OnceFunc(func() {
		close(ended)
		if timer.Stop() {
			<-q.running
		}
	}), nil
}

// yieldingWriter ends a request's turn when it writes. A download then queues again, to make its next piece.
type yieldingWriter struct {
	http.ResponseWriter
	ctx     context.Context
	queue   *queue
	endTurn func()
}

func (w *yieldingWriter) takeTurn() error {
	end, err := w.queue.take(w.ctx)
	if err != nil {
		return err
	}
	w.endTurn = end
	return nil
}

func (w *yieldingWriter) Write(data []byte) (int, error) {
	w.endTurn()
	written, err := writeInTime(w.ResponseWriter, data)
	if err != nil || w.Header().Get("Content-Disposition") == "" {
		return written, err
	}
	return written, w.takeTurn()
}

// Unwrap lets http.ResponseController reach the connection.
func (w *yieldingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
