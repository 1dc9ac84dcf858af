# Toolgate's recommended policy. Each tool follows the rule for its category.
version: "1"
default: deny      # for whatever no rule below covers
unreviewed: hold   # a new or changed tool waits until someone has looked at it

categories:
  read:
    action: allow
  other:
    action: allow
    rate_limit: {max: 30, window: minute, per: agent}
  write:
    action: allow
    rate_limit: {max: 30, window: minute, per: agent}
  execute:
    action: require_approval
    reason: It runs code or commands.
  destructive:
    action: require_approval
    reason: It can delete or overwrite data.
  financial:
    action: require_approval
    reason: It can move money.

# An action for a tool's name, or for a pattern such as "admin_*", comes before its category's.
tools: {}

resources:
  action: allow
prompts:
  action: allow
