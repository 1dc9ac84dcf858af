package main

import (
	"fmt"
	"strings"
	"time"
)

type scaleCmd struct {
	Teams   int   `default:"1000" help:"How many teams."`
	Rules   int   `default:"1000" help:"How many rules the long policy has."`
	Records int64 `default:"1000000" help:"How many records are stored beforehand."`
}

// longPolicy adds rules for other tools, a third each by name, by pattern and with a condition.
func longPolicy(rules int) string {
	var policy strings.Builder
	policy.WriteString(benchPolicy)
	for i := range rules {
		fmt.Fprintf(&policy, []string{"  tool_%d: {action: deny}\n", "  \"group_%d_*\": {action: require_approval}\n",
			"  pay_%d: {action: allow, when: [{if: args.amount > %[1]d, action: deny}]}\n"}[i%3], i)
	}
	return policy.String()
}

// fill makes real calls until the team has so many records.
func (h *harness) fill(t *team, records int64) (err error) {
	h.printf("Making %d calls.\n", records)
	for err == nil && t.calls.Load() < records {
		_, err = load{callers: []*caller{t.relay("echo")}, connections: busyConnections}.run(h.ctx, min(h.Duration, time.Second))
	}
	return err
}

// startWithTeams returns a gateway, and a caller for each of its teams.
func (h *harness) startWithTeams(count int) (*gateway, []*caller, error) {
	g, err := h.startGateway()
	if err != nil {
		return nil, nil, err
	}
	h.printf("Signing up %d teams.\n", count)
	var callers []*caller
	for range max(count, 1) {
		t, err := g.addTeam(benchPolicy)
		if err != nil {
			return nil, nil, err
		}
		callers = append(callers, t.relay("echo"))
	}
	return g, callers, nil
}

func (c scaleCmd) Run(r *harness) error {
	small, err := r.startWithTeam(benchPolicy)
	if err != nil {
		return err
	}
	ruled, err := r.startWithTeam(longPolicy(c.Rules))
	if err != nil {
		return err
	}
	stored, err := r.startWithTeam(benchPolicy)
	if err != nil {
		return err
	}
	resting, others, err := r.startWithTeams(c.Teams)
	if err != nil {
		return err
	}
	shared, everyone, err := r.startWithTeams(c.Teams)
	if err != nil {
		return err
	}
	if err := r.fill(stored, c.Records); err != nil {
		return err
	}
	contenders := []*contender{
		teamContender("One team, nothing stored", small.gateway, small.relay("echo")),
		teamContender(fmt.Sprintf("%d teams, one calling", c.Teams), resting, others[0]),
		teamContender(fmt.Sprintf("%d teams, one calling just after the rest", c.Teams), shared, everyone[0]),
		teamContender(fmt.Sprintf("%d teams, all calling in turn", c.Teams), shared, everyone...),
		teamContender(fmt.Sprintf("A policy of %d rules", c.Rules), ruled.gateway, ruled.relay("echo")),
		teamContender(fmt.Sprintf("%d records stored", c.Records), stored.gateway, stored.relay("echo")),
	}
	if err := r.compare(contenders, false); err != nil {
		return err
	}
	rows := []string{"", fmt.Sprintf("\tcalls/s, %d connections\tratio to the first\tits CPU a call", busyConnections)}
	for _, each := range contenders {
		rows = append(
			rows,
			fmt.Sprintf(
				"%s\t%.0f\t%s\t%s",
				each.name,
				median(each.throughput),
				ratio(each.throughput, contenders[0].throughput),
				each.cpuCell(),
			),
		)
	}
	return r.table(rows...)
}
