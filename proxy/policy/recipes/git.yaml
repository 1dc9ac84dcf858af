# For the reference git server, and for a server that runs git through a shell tool.
# Agents read, commit and push branches. Nobody pushes to main, and what loses work waits for a person.
#
# Gaps:
# - Only main and master count as protected. Add yours, and protect them at your host too.
# - Hooks, aliases and a repository's own configuration can make a harmless command run anything.
# - A script or a build that a person has approved can run git unseen.
# - The shell rule reads an argument called command. Change it if your tool has another name for that.
version: "1"
description: Git
default: deny
classify_by: arguments

categories:
  read: {action: allow}
  other: {action: allow, rate_limit: {max: 30, window: minute, per: member}}
  write: {action: allow, rate_limit: {max: 60, window: minute, per: member}}
  execute: {action: require_approval}
  destructive: {action: require_approval, reason: It can lose commits or files.}

signals:
  returns_secrets: {action: require_approval}

all_tools:
  when:
    - if: given(args.command) && shell(args.command).exists(c, c.mayPushTo("main") || c.mayPushTo("master"))
      action: deny
      reason: Push to a branch by its name, as in git push origin fix, and open a pull request.
    - if: tool.category != "read" && given(args.command) && given(args.args) && size(args.args) > 0
      action: deny
      reason: Put the whole line in command, so that it can be checked.

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: git_status, args: {repo_path: /srv/project}, expect: allow}
  - {tool: git_commit, args: {repo_path: /srv/project, message: Fix the total}, expect: allow}
  - {tool: run_command, args: {command: git log --oneline | head}, expect: allow}
  - {tool: run_command, args: {command: git push -u origin fix}, expect: allow}
  - {tool: run_command, args: {command: git push --force origin fix}, expect: require_approval}
  - {tool: run_command, args: {command: git status && git reset --hard}, expect: require_approval}
  - {tool: run_command, args: {command: "git push origin fix:refs/heads/main"}, expect: deny, rule: /all_tools/when/0}
  - {name: a push that names no branch may go to main, tool: run_command, args: {command: git push}, expect: deny}
  - {name: words apart from the command, tool: run_command, args: {command: git, args: [push, origin, main]}, expect: deny}
