package proxy

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodTakesTurnsOnlyBesideOtherTeams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(Proxy)
		noisy := p.team("noisy")
		quiet := p.team("quiet")
		waited := func(of *team, inFlight int) (*visit, time.Duration) {
			v := &visit{proxy: p, team: of, started: time.Now(), out: new(responder)}
			if err := v.awaitTurn(t.Context(), int64(inFlight)); err != nil {
				t.Fatal(err)
			}
			return v, time.Since(v.started)
		}
		flood := func() (last *visit, total time.Duration) {
			for range cap(noisy.turns) + 1 {
				v, wait := waited(noisy, 100_000)
				last = v
				total += wait
			}
			return last, total
		}
		if _, total := flood(); total != 0 {
			t.Errorf("a team that is alone waited %s", total)
		}
		waited(quiet, 1)
		last, total := flood()
		if total != longestTurn {
			t.Errorf("the call after a full set of turns waited %s", total)
		}
		if _, wait := waited(quiet, 1); wait != 0 {
			t.Errorf("the quiet team waited %s", wait)
		}
		synctest.Wait()
		last.end()
		if len(noisy.turns) != 0 {
			t.Error("a call that has ended still holds its turn")
		}
	})
}
