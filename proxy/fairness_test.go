package proxy

import (
	"testing"
	"testing/synctest"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/respond"
	"toolgate/proxy/internal/snapshot"
)

func TestAFloodWaitsForSlotsOnlyBesideOtherTeams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(Proxy)
		noisy := newTeam("noisy", snapshot.Loader{})
		quiet := newTeam("quiet", snapshot.Loader{})
		waited := func(of *team, inFlight int) (*request, time.Duration) {
			r := &request{proxy: p, team: of, started: time.Now(), out: new(respond.Writer)}
			if err := acquireSlot(t.Context(), r, int64(inFlight)); err != nil {
				t.Fatal(err)
			}
			return r, time.Since(r.started)
		}
		flood := func() (last *request, total time.Duration) {
			for range cap(noisy.slots) + 1 {
				r, wait := waited(noisy, 100_000)
				last = r
				total += wait
			}
			return last, total
		}
		if _, total := flood(); total != 0 {
			t.Errorf("a team that is alone waited %s", total)
		}
		waited(quiet, 1)
		last, total := flood()
		if total != maxSlotTime {
			t.Errorf("the call after a full set of slots waited %s", total)
		}
		if _, wait := waited(quiet, 1); wait != 0 {
			t.Errorf("the quiet team waited %s", wait)
		}
		synctest.Wait()
		last.end()
		if len(noisy.slots) != 0 {
			t.Error("a call that has ended still holds its slot")
		}
		denied, _ := waited(noisy, 100_000)
		denied.record.Outcome = models.Blocked
		denied.end()
		if len(noisy.slots) != 1 {
			t.Error("a denied call gave its slot back at once")
		}
		time.Sleep(maxSlotTime)
		synctest.Wait()
		if len(noisy.slots) != 0 {
			t.Error("a denied call keeps its slot for good")
		}
	})
}
