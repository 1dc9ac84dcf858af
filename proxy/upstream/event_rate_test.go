package upstream

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestATeamsStreamsShareARateOfEventsAndLoseNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rates := new(eventRates)
		read := func(teamID string, events int) time.Duration {
			began := time.Now()
			response := newResponse(t.Context(), &Target{teamID: teamID}, 0, 1<<20, rates)
			defer response.Close()
			body := strings.NewReader(strings.Repeat("data: 1\n\n", events))
			if err := response.open(&http.Response{Body: io.NopCloser(body)}); err != nil {
				t.Error(err)
			}
			for range events {
				if _, err := response.Next(); err != nil {
					t.Error(err)
				}
			}
			return time.Since(began)
		}
		began := time.Now()
		var flood sync.WaitGroup
		for range 4 {
			flood.Go(func() { read("noisy", (eventsPerSecond+eventBurst)/4+1) })
		}
		synctest.Wait()
		if waited := read("quiet", 100) + read("noisy", 1); waited > 0 {
			t.Errorf("another team's stream and a lone answer waited %s", waited)
		}
		flood.Wait()
		if took := time.Since(began).Round(10 * time.Millisecond); took != time.Second {
			t.Errorf("a second's worth of events took %s", took)
		}
	})
}
