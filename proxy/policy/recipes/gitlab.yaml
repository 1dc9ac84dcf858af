# For GitLab's servers: agents work on branches, and people merge. Remove the names that your server lacks.
#
# Gaps:
# - Only main and master count as protected. Add yours, and protect them in GitLab too.
# - It covers every project that the token reaches. Narrow the token.
# - A comment can hold a quick action. /merge, /approve and /rebase are caught; others are not.
# - Code pushed to a branch runs in any pipeline that the branch already triggers.
version: "1"
description: GitLab
default: deny
classify_by: arguments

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
  create_or_update_file: &one-file
    action: allow
    rate_limit: {max: 30, window: minute, per: member, counter: gitlab-commits}
    when:
      - if: '!given(args.branch) || args.branch.matches("^((refs/)?heads/)?(main|master)?$")'
        action: deny
        reason: Commit to a branch and open a merge request.
      - if: args.file_path.contains(".gitlab")
        action: require_approval
        reason: Pipeline files run with the project's secrets.
  update_file_patch: *one-file
  push_files:
    action: allow
    rate_limit: {max: 30, window: minute, per: member, counter: gitlab-commits}
    when:
      - if: '!given(args.branch) || args.branch.matches("^((refs/)?heads/)?(main|master)?$")'
        action: deny
        reason: Commit to a branch and open a merge request.
      - if: args.files.exists(file, file.file_path.contains(".gitlab"))
        action: require_approval
        reason: Pipeline files run with the project's secrets.
  create_repository:
    action: allow
    when:
      - if: '!given(args.visibility) || args.visibility != "private"'
        action: require_approval
        reason: The project may be public.
  merge_merge_request: {action: require_approval}
  "approve_*": {action: deny, reason: An approval is a person's to give.}
  "*protect_*": {action: deny, reason: Change protections in GitLab itself.}
  "update_protected_*": {action: deny, reason: Change protections in GitLab itself.}
  update_default_branch: {action: deny, reason: Change it in GitLab itself.}
  update_project: {action: require_approval, reason: It can make the project public.}
  "*_variable*": {action: deny, reason: CI/CD variables hold secrets.}
  "*_pipeline_trigger*": {action: deny, reason: A trigger's token starts pipelines.}
  "*ate_webhook": {action: require_approval, reason: A webhook sends the project's events elsewhere.}
  fork_repository: {action: require_approval}
  "*ate_snippet": {action: require_approval, reason: A snippet can be public.}

all_tools:
  when:
    - if: '["body", "description", "note"].exists(k, k in args && args[k] != null && args[k].matches(r"(?im)^\s*/(merge|approve|rebase)\b"))'
      action: require_approval
      reason: This text holds a quick action.

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: get_file_contents, args: {file_path: README.md}, expect: allow}
  - {tool: get_file_contents, args: {file_path: deploy/.env}, expect: require_approval, rule: /signals/returns_secrets}
  - {tool: push_files, args: {branch: fix, files: [{file_path: src/app.go}]}, expect: allow}
  - {tool: push_files, args: {branch: main, files: []}, expect: deny, rule: /tools/push_files/when/0}
  - {tool: create_or_update_file, args: {branch: fix, file_path: .gitlab-ci.yml}, expect: require_approval}
  - {tool: create_merge_request, args: {title: Fix, description: It adds up the total.}, expect: allow}
  - {tool: create_note, args: {body: "Looks fine.\n/merge"}, expect: require_approval}
  - {tool: merge_merge_request, expect: require_approval}
  - {tool: unprotect_branch, expect: deny}
  - {tool: list_project_variables, expect: deny}
