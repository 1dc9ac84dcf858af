package proxy

import (
	"runtime"
	"testing"
	"weak"

	"toolgate/proxy/budget"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/wire"
)

func TestIdleTeamsWithManyToolsAreForgottenFirst(t *testing.T) {
	ts := new(teams)
	var loaded *team
	for i, id := range []string{"small", "busy", "oldest", "newer", "loaded"} {
		loaded = ts.get(id)
		loaded.lastUsed.Store(int64(i))
		loaded.snapshot.Store(&snapshot.Snapshot{ToolBytes: maxToolBytesKept * 3 / 10})
		switch id {
		case "small":
			loaded.snapshot.Store(&snapshot.Snapshot{ToolBytes: 1000})
		case "busy":
			loaded.streams.Add(1)
		}
	}
	ts.trimTools(loaded)
	for _, id := range []string{"small", "busy", "oldest", "newer", "loaded"} {
		if ts.has(id) == (id == "oldest") {
			t.Errorf("the team %q: kept is %t", id, ts.has(id))
		}
	}
}

func TestTeamsShareAReplicasStreamsAndEachKeepsAFew(t *testing.T) {
	p := &Proxy{Config: Config{Limits: Limits{OpenStreams: 300}}, teams: new(teams)}
	for _, want := range []struct {
		team    string
		streams int
	}{{"first", 300}, {"second", reservedStreams}} {
		opened := 0
		for countRequest(t.Context(), &request{proxy: p, team: p.teams.get(want.team), message: new(wire.Request)}, true) == nil {
			opened++
		}
		if opened != want.streams {
			t.Errorf("the %s team opened %d streams, want %d", want.team, opened, want.streams)
		}
	}
}

func TestListsThatAreBeingSentCountEachVersionOfTheToolsOnce(t *testing.T) {
	var sending toolsBeingSent
	same := &snapshot.ToolSet{Bytes: 1}
	earlier := []*snapshot.ToolSet{same, {Bytes: 10}}
	later := []*snapshot.ToolSet{same, {Bytes: 100}}
	for i, step := range []struct {
		sets   []*snapshot.ToolSet
		change int
		want   int64
	}{{earlier, 1, 11}, {earlier, 1, 11}, {later, 1, 111}, {earlier, -1, 111}, {earlier, -1, 101}, {later, -1, 0}} {
		if got := sending.count(step.sets, step.change); got != step.want {
			t.Errorf("step %d: %d bytes, want %d", i, got, step.want)
		}
	}
}

func TestManySmallCallsShareAReplicasPlacesAndItsBudget(t *testing.T) {
	ping, _ := wire.ParseRequest(wire.NewRequest(wire.Int(1), wire.Ping, nil), 8)
	p := &Proxy{Config: Config{Limits: Limits{CallsInFlight: 300}, Budget: budget.New(4<<20, 0, 0)}, teams: new(teams)}
	for _, want := range []struct {
		team  string
		bytes int64
		calls int
	}{{"wordy", 32 << 10, reservedCalls + 16}, {"a", 0, 300}, {"b", 0, 300}, {"c", 0, 284}, {"last", 0, reservedCalls}} {
		opened := 0
		for ; ; opened++ {
			r := &request{proxy: p, team: p.teams.get(want.team), message: ping}
			r.team.slots = make(chan struct{}, 1000)
			r.memory.Start(p.Budget, want.team)
			if r.memory.AddRequest(want.bytes) != nil || countRequest(t.Context(), r, false) != nil {
				for _, cleanup := range r.cleanups {
					cleanup()
				}
				break
			}
		}
		if opened != want.calls {
			t.Errorf("the team %q opened %d calls, want %d", want.team, opened, want.calls)
		}
	}
}

// ToolsAreKept returns a test of whether the tools that a server has now are still in memory.
func (p *Proxy) ToolsAreKept(teamID, slug string) func() bool {
	tools := weak.Make(p.teams.get(teamID).snapshot.Load().BySlug[slug].ToolSet)
	return func() bool {
		runtime.GC()
		return tools.Value() != nil
	}
}
