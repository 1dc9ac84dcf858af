# For PostgreSQL servers whose tool takes any statement. Reads pass, changes wait for a person, and wholesale ones are denied.
# Remove the names that your server lacks.
#
# Gaps:
# - A view, a trigger, a rule or an operator can do more than a statement shows.
# - WHERE id = id counts as a WHERE clause.
# - A read can return any row that the user can see, and can be slow. Set grants and a time-out in the database.
# - A database user that cannot write is the stronger control. Use one wherever agents only need to read.
version: "1"
description: PostgreSQL
default: deny
classify_by: arguments

arguments:
  query: {sql: args.sql, dialect: postgresql}
  execute_sql: {sql: args.sql, dialect: postgresql}

categories:
  read: {action: allow, rate_limit: {max: 120, window: minute, per: member}}
  other: {action: allow, rate_limit: {max: 120, window: minute, per: member}}
  write: {action: require_approval}
  execute: {action: require_approval}
  destructive: {action: require_approval}

signals:
  returns_secrets: {action: deny, reason: It reads password hashes or the server's files.}

all_tools:
  when:
    - if: given(args.sql) && sql(args.sql, "postgresql").exists(s, s.no_where || s.kind in ["drop", "truncate"])
      action: deny
      reason: Give UPDATE and DELETE a WHERE clause, and drop or truncate through a migration.

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: execute_sql, args: {sql: "SELECT status, count(*) FROM orders GROUP BY 1"}, expect: allow}
  - {tool: execute_sql, args: {sql: "UPDATE orders SET status = 'paid' WHERE id = 7"}, expect: require_approval}
  - {tool: execute_sql, args: {sql: "UPDATE orders SET status = 'paid'"}, expect: deny, rule: /all_tools/when/0}
  - {tool: execute_sql, args: {sql: SELECT archive_orders()}, expect: require_approval}
  - {tool: query, args: {sql: WITH gone AS (DELETE FROM orders WHERE id = 7 RETURNING *) SELECT * FROM gone}, expect: require_approval}
  - {name: leaving the server's read-only transaction, tool: query, args: {sql: COMMIT; DROP TABLE orders}, expect: deny}
  - {tool: query, args: {sql: SELECT * FROM pg_shadow}, expect: deny}
  - {name: what cannot be parsed, tool: query, args: {sql: SELEC 1}, expect: deny}
