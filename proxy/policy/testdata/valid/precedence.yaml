default: deny
hide: [wipe, "admin_*", 'what\?']
categories:
  read: {action: allow}
  execute: {action: require_approval}
  destructive: {action: deny}
tools:
  purge_cache: {action: allow}
  purge_logs: {rate_limit: {max: 1, window: 60, per: agent}}
  run_job: {rate_limit: {max: 1, window: 60, per: agent}}
  listed: {}
  bare:
  wipe: {action: allow}
  "purge_*": {action: deny}
  "purge_tmp_*": {action: require_approval}
  "ab*": {action: allow}
  "*yz": {action: require_approval}
  "limited_*": {rate_limit: {max: 1, window: 60, per: agent}}
  "v?": {action: allow}
  'star\*': {action: allow}
  a/b~c: {action: deny}
tests:
  - {tool: wipe, expect: deny, rule: /hide/0}
  - {tool: admin_users, category: read, expect: deny, rule: /hide/1}
  - {tool: "what?", category: read, expect: deny, rule: /hide/2}
  - {tool: whats, category: read, expect: allow, rule: /categories/read}
  - {name: a name beats a pattern and a category, tool: purge_cache, category: destructive, expect: allow}
  - {name: a limit keeps a pattern's deny, tool: purge_logs, category: read, expect: deny, rule: /tools/purge_*}
  - {name: a limit keeps a category's approval, tool: run_job, category: execute, expect: require_approval}
  - {name: the longest pattern wins, tool: purge_tmp_x, category: destructive, expect: require_approval}
  - {name: the strictest of a tie wins, tool: abyz, expect: require_approval, rule: /tools/*yz}
  - {name: a name lifts the default, tool: listed, category: write, expect: allow, rule: /tools/listed}
  - {tool: bare, category: write, expect: allow}
  - {name: a name does not lift a category, tool: listed, category: destructive, expect: deny}
  - {name: a pattern does not lift the default, tool: limited_x, category: write, expect: deny, rule: /default}
  - {tool: vé, category: write, expect: allow}
  - {tool: v10, category: write, expect: deny}
  - {tool: "star*", category: write, expect: allow}
  - {tool: stars, category: write, expect: deny}
  - {tool: a/b~c, expect: deny, rule: /tools/a~1b~0c}
  - {resource: "file:///a", expect: deny, rule: /default}
  - {prompt: greet, expect: deny, rule: /default}
