# For SQL servers that separate read_query from write_query, as the SQLite server does.
# Tools that take any statement wait for a person. Remove the names that your server lacks.
#
# Gaps:
# - No rule here reads the SQL. The PostgreSQL recipe shows how to, with `classify_by: arguments` and sql().
# - read_query is only as safe as the server makes it. Connect as a database user that cannot write.
# - A read can return any row that the user can see, and can be slow. Set grants and a time-out in the database.
version: "1"
description: SQL database
default: deny
hide: [connect_to_database, restore_database]

categories:
  read: {action: allow, rate_limit: {max: 120, window: minute, per: member}}
  other: {action: require_approval}
  write: {action: require_approval}
  execute: {action: require_approval}
  destructive: {action: deny, reason: Make this change through a migration.}

tools:
  list_tables: {action: allow}
  describe_table: {action: allow}
  read_query: {action: allow, rate_limit: {max: 30, window: minute, per: member}}
  write_query: {action: require_approval}
  create_table: {action: require_approval}
  execute_sql: {action: require_approval}
  query_database: {action: require_approval}
  run_query: {action: require_approval}

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: list_tables, expect: allow}
  - {tool: read_query, args: {query: SELECT count(*) FROM orders}, expect: allow}
  - {tool: write_query, args: {query: DELETE FROM orders}, expect: require_approval}
  - {name: free SQL waits however it starts, tool: execute_sql, args: {query: SELECT 1}, expect: require_approval}
  - {tool: drop_table, category: destructive, expect: deny}
  - {tool: restore_database, expect: deny}
