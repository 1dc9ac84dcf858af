# For GitHub's own MCP server: agents work on branches, and people merge.
#
# Gaps:
# - Only main and master count as protected. Add yours, and turn on GitHub's branch protection too.
# - It covers every repository that the token reaches. Narrow the token.
# - An agent can copy private text into a public issue or comment.
# - Code pushed to a branch runs in any workflow that the branch already triggers.
version: "1"
description: GitHub
default: deny
classify_by: arguments
hide: [delete_repository]

categories:
  read: {action: allow}
  other: {action: allow, rate_limit: {max: 30, window: minute, per: member}}
  write: {action: allow, rate_limit: {max: 30, window: minute, per: member}}
  execute: {action: require_approval}
  destructive: {action: require_approval}
  financial: {action: deny}

signals:
  returns_secrets: {action: require_approval}
  merges: {action: require_approval}

tools:
  create_or_update_file:
    action: allow
    rate_limit: {max: 30, window: minute, per: member, counter: github-commits}
    when:
      - if: '!given(args.branch) || args.branch.matches("^((refs/)?heads/)?(main|master)?$")'
        action: deny
        reason: Commit to a branch and open a pull request.
      - if: inFolder(args.path, ".github")
        action: require_approval
        reason: Workflow files run with the repository's secrets.
  push_files:
    action: allow
    rate_limit: {max: 30, window: minute, per: member, counter: github-commits}
    when:
      - if: '!given(args.branch) || args.branch.matches("^((refs/)?heads/)?(main|master)?$")'
        action: deny
        reason: Commit to a branch and open a pull request.
      - if: args.files.exists(file, inFolder(file.path, ".github"))
        action: require_approval
        reason: Workflow files run with the repository's secrets.
  create_repository:
    action: allow
    when:
      - if: '!given(args.private) || !args.private'
        action: require_approval
        reason: The repository may be public.
  delete_file: {action: require_approval}
  merge_pull_request: {action: require_approval}
  actions_run_trigger: {action: require_approval}
  fork_repository: {action: require_approval}
  create_gist: {action: require_approval, reason: Anyone with its link can read a gist.}
  update_gist: {action: require_approval, reason: Anyone with its link can read a gist.}
  "*_secret_scanning_alert*": {action: deny, reason: These alerts hold the leaked secrets.}

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: get_file_contents, category: read, expect: allow}
  - {tool: get_file_contents, args: {path: deploy/.env}, expect: require_approval, rule: /signals/returns_secrets}
  - {tool: push_files, args: {branch: fix, files: [{path: src/app.go}]}, expect: allow}
  - {tool: push_files, args: {branch: refs/heads/main, files: []}, expect: deny, rule: /tools/push_files/when/0}
  - {tool: push_files, args: {branch: fix, files: [{path: docs/../.github/workflows/ci.yml}]}, expect: require_approval}
  - {tool: create_or_update_file, args: {path: README.md}, expect: deny}
  - {tool: create_repository, args: {name: notes, private: true}, expect: allow}
  - {tool: create_repository, args: {name: notes}, expect: require_approval}
  - {tool: merge_pull_request, expect: require_approval}
  - {tool: list_secret_scanning_alerts, expect: deny}
  - {tool: delete_repository, expect: deny}
