---
version: 1
default: Deny
tools:
  a: &asks {action: require-approval, rate_limit: {max: "10", window: 1 Hour, per: Agent}}
  b: *asks
  c: {<<: *asks, action: " ALLOW "}
  d: {action: Require Approval, rate_limit: 1_000 per day}
tests:
  - {tool: b, expect: require_approval}
  - {tool: c, expect: allow}
  - {tool: d, expect: require_approval}
  - {tool: e, expect: deny}
---
