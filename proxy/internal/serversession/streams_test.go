package serversession

import (
	"log/slog"
	"testing"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/upstream"
)

func TestTheLongestUnusedSessionOfTheLargestTeamGivesWay(t *testing.T) {
	jobs := background.NewGroup(slog.Default())
	defer jobs.Close()
	pool := NewPool(nil, nil, jobs, slog.Default())
	pool.maxPerTeam = 3
	pool.maxPerReplica = 4
	target, err := upstream.NewTarget("", models.Streamable, models.Endpoint{URL: "http://localhost"})
	if err != nil {
		t.Fatal(err)
	}
	sessions := map[string]*Session{}
	use := func(team, agent string) *Session {
		sessions[agent] = pool.Get(&Owner{TeamID: team, AgentID: agent, Target: target})
		return sessions[agent]
	}
	use("quiet", "oldest").Release()
	use("noisy", "calling")
	use("noisy", "first").Release()
	use("noisy", "second").Release()
	use("noisy", "over the team's limit")
	use("third", "over the replica's limit").Release()
	for agent, session := range sessions {
		if want := agent == "first" || agent == "second"; session.forgotten != want {
			t.Errorf("the session %q: forgotten is %t", agent, session.forgotten)
		}
	}
}
