package main

import (
	"fmt"
	"runtime"
	"slices"
)

type speedCmd struct{}

func (speedCmd) Run(r *harness) error {
	contenders, err := r.speedContenders()
	if err != nil {
		return err
	}
	r.printf("%d rounds of %s on %d cores; ratios are to the bare Go proxy, with their range.\n\n", r.Rounds, r.Duration, runtime.NumCPU())
	if err := r.compare(contenders, true); err != nil {
		return err
	}
	bare := contenders[1]
	rows := []string{fmt.Sprintf("\tmedian, 1 connection\tratio\tcalls/s, %d connections\tratio\tits CPU a call", busyConnections)}
	for _, c := range contenders {
		rows = append(rows, fmt.Sprintf("%s\t%.0f µs\t%s\t%.0f\t%s\t%s", c.name, median(c.latency), ratio(c.latency, bare.latency),
			median(c.throughput), ratio(c.throughput, bare.throughput), c.cpuCell()))
	}
	return r.table(append(rows, "", "Every reply was right, and every call through Toolgate has its record and its outcome.")...)
}

func (h *harness) speedContenders() ([]*contender, error) {
	echo, err := h.echoServer()
	if err != nil {
		return nil, err
	}
	bare, err := h.startSelf("bare", echo.addr)
	if err != nil {
		return nil, err
	}
	nginx, err := h.startNginx(echo.addr)
	if err != nil {
		return nil, err
	}
	plain := func(p *process) []*caller {
		return []*caller{{addr: p.addr, path: "/mcp", token: "unchecked", tool: "echo"}}
	}
	contenders := []*contender{{name: "Direct", callers: plain(echo)}, {name: "Bare Go proxy", callers: plain(bare), worker: bare}}
	if nginx != nil {
		contenders = append(contenders, &contender{name: "nginx", callers: plain(nginx)})
	}
	onSQLite, err := h.contendersOn("SQLite")
	if err != nil || h.DatabaseURL == "" {
		return append(contenders, onSQLite...), err
	}
	onPostgres, err := h.contendersOn("PostgreSQL", "--database-url", h.DatabaseURL)
	return slices.Concat(contenders, onSQLite, onPostgres), err
}

// contendersOn returns each kind of call. Each team has its own gateway, since a shared one admits less of a flood.
func (h *harness) contendersOn(database string, args ...string) ([]*contender, error) {
	t, err := h.startWithTeam(benchPolicy, args...)
	if err != nil {
		return nil, err
	}
	classing, err := h.startWithTeam(classedPolicy, args...)
	if err != nil {
		return nil, err
	}
	hook, err := classing.hooked()
	if err != nil {
		return nil, err
	}
	sharing, err := h.startWithTeam(benchPolicy, args...)
	if err != nil {
		return nil, err
	}
	neighbour, err := sharing.gateway.addTeam(benchPolicy)
	if err != nil {
		return nil, err
	}
	shared := teamContender("Shared with a quiet team, "+database, sharing.gateway, sharing.relay("echo"))
	shared.prepare = func() error { return callOnce(neighbour.relay("echo"), "") }
	return []*contender{
		teamContender("Toolgate, "+database, t.gateway, t.relay("echo")),
		teamContender("Toolgate's hub, "+database, t.gateway, t.hub("echo")),
		shared,
		teamContender("Classed by its SQL, "+database, classing.gateway, classing.classed()),
		teamContender("A hook's two events, "+database, classing.gateway, hook),
	}, nil
}
