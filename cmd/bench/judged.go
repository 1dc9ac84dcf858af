package main

import "fmt"

const (
	sqlTool = `{"name":"execute_sql","description":"Runs SQL statements on PostgreSQL.",` +
		`"inputSchema":{"type":"object","properties":{"sql":{"type":"string"}}}}`
	// classedPolicy allows execute_sql only where a call's SQL has been parsed and found to read.
	classedPolicy = `default: deny
classify_by: arguments
categories:
  read:
    action: allow
    rate_limit: {max: 1000000000, window: hour, per: agent}
`
)

// classed returns a caller whose calls are classed by their SQL. The team must have classedPolicy.
func (t *team) classed() *caller {
	from := t.relay("execute_sql")
	from.ownCall = func(c *connection, from *caller, marker string) error {
		const call = `{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":"execute_sql","arguments":{"sql":` +
			`"SELECT o.id, sum(i.price) FROM orders o JOIN items i ON i.order_id = o.id WHERE o.note = '%s' GROUP BY o.id LIMIT 20"}}}`
		return c.expect(from, fmt.Appendf(nil, call, marker, marker), []byte("'"+marker+"'"))
	}
	return from
}

// hooked returns a caller whose calls are a client's two hook events around a shell command, under the recommended policy.
func (t *team) hooked() (*caller, error) {
	if _, err := callAPI[struct{}](t, "POST /servers", `{"builtin":true}`); err != nil {
		return nil, err
	}
	from := &caller{addr: t.gateway.addr, path: "/hooks/" + t.slug + "/claude-code", calls: &t.calls}
	// With its headers set, it opens no session.
	from.headers = "Host: " + from.addr + "\r\nAuthorization: Bearer " + t.token + "\r\nContent-Type: application/json\r\n"
	from.ownCall = func(c *connection, from *caller, marker string) error {
		const event = `{"hook_event_name":%q,"session_id":"bench","tool_use_id":%q,"cwd":"/home/dev/shop",` +
			`"tool_name":"Bash","tool_input":{"command":"git status --short && go test ./... | tail -20"}}`
		for _, name := range []string{"PreToolUse", "PostToolUse"} {
			if _, err := c.post(from, fmt.Appendf(nil, event, name, marker)); err != nil {
				return err
			}
			if reply := c.reply.String(); reply != "{}" {
				return fmt.Errorf("%s returned a wrong reply: %.300s", from.path, reply)
			}
		}
		return nil
	}
	return from, nil
}
