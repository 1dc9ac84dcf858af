package proxy

import (
	"testing"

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
