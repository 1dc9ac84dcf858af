package turns

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"
)

// flood is requests whose handlers run until their test ends.
type flood struct {
	t       *testing.T
	running atomic.Int64
}

func contextFor(ctx context.Context, method, route string, w http.ResponseWriter) echo.Context {
	c := echo.New().NewContext(httptest.NewRequestWithContext(ctx, method, "/", nil), w)
	c.SetPath(route)
	return c
}

func startFlood(t *testing.T, queues *Queues, teamID, method, route string) *flood {
	f := &flood{t: t}
	for range 100 + runtime.GOMAXPROCS(0) {
		go func() {
			err := queues.Run(contextFor(t.Context(), method, route, httptest.NewRecorder()), teamID, func() error {
				f.running.Add(1)
				<-t.Context().Done()
				return nil
			})
			if err != nil && !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		}()
	}
	return f
}

func (f *flood) wantRunning(want int) {
	f.t.Helper()
	synctest.Wait()
	if got := f.running.Load(); got != int64(want) {
		f.t.Errorf("%d requests run, want %d", got, want)
	}
}

func atOnce() int { return max(1, runtime.GOMAXPROCS(0)/2) }

func TestAFloodWaitsOnlyBehindItsOwnTeamAndKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues := new(Queues)
		reads := startFlood(t, queues, "noisy", http.MethodGet, "/audit")
		reads.wantRunning(atOnce())
		startFlood(t, queues, "noisy", http.MethodPost, "/servers/:server/policy/review").wantRunning(0)
		startFlood(t, queues, "quiet", http.MethodGet, "/audit").wantRunning(atOnce())
		changes := startFlood(t, queues, "noisy", http.MethodPost, "/servers")
		changes.wantRunning(atOnce())

		time.Sleep(time.Minute)
		reads.wantRunning(atOnce() + computing.overdue)
		changes.wantRunning(atOnce() + changing.overdue)
	})
}

// stalledClient reads nothing until it is told to.
type stalledClient struct {
	http.ResponseWriter
	reading chan struct{}
}

func (c stalledClient) Write(data []byte) (int, error) {
	<-c.reading
	return len(data), nil
}

func TestADownloadHasATurnOnlyBetweenItsWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues := new(Queues)
		client := stalledClient{httptest.NewRecorder(), make(chan struct{})}
		ctx, leave := context.WithCancel(t.Context())
		c := contextFor(ctx, http.MethodGet, "/audit/export", client)
		result := make(chan error, 1)
		go func() {
			result <- queues.Run(c, "team", func() error {
				c.Response().Header().Set("Content-Disposition", "attachment")
				_, err := c.Response().Write([]byte("a piece"))
				return err
			})
		}()
		synctest.Wait()
		startFlood(t, queues, "team", http.MethodGet, "/audit").wantRunning(atOnce())

		close(client.reading)
		synctest.Wait()
		if len(result) > 0 {
			t.Fatal("the download went on without a turn")
		}
		leave()
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("the download of a client that left ended with %v", err)
		}
	})
}

func TestTurnsComeBackAndIdleTeamsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues := new(Queues)
		const requests = 50
		var finished atomic.Int64
		for i := range requests {
			go func() {
				err := queues.Run(contextFor(t.Context(), http.MethodGet, "/", httptest.NewRecorder()), "team", func() error {
					time.Sleep(time.Duration(i%4) * computing.patience)
					return nil
				})
				if err == nil {
					finished.Add(1)
				}
			}()
		}
		time.Sleep(time.Hour)
		queues.mu.Lock()
		defer queues.mu.Unlock()
		if finished.Load() != requests || len(queues.queues) > 0 {
			t.Errorf("%d of %d requests finished, and %d queues are left", finished.Load(), requests, len(queues.queues))
		}
	})
}

func TestPagesThatWaitForAServerHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues := new(Queues)
		startFlood(t, queues, "team", http.MethodGet, "/t/:team/connections/finish").wantRunning(atOnce())
		startFlood(t, queues, "team", http.MethodGet, "/t/:team/approvals").wantRunning(atOnce())
	})
}
