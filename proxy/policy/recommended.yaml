# Toolgate's recommended policy. Each call follows the rule for its category.
version: "1"
default: deny      # for whatever no rule below covers
unreviewed: hold   # a new or changed tool waits until someone has looked at it
classify_by: arguments   # a SELECT is a read and a DROP is destructive, though one tool runs both

categories:
  read:
    action: allow
  other:
    action: allow
    rate_limit: {max: 30, window: minute, per: member}
  write:
    action: allow
    rate_limit: {max: 30, window: minute, per: member}
  execute:
    action: require_approval
    reason: It runs code or commands.
  destructive:
    action: require_approval
    reason: It can delete or overwrite data.
  financial:
    action: require_approval
    reason: It can move money.

signals:
  returns_secrets:
    action: require_approval
    reason: It can return keys, passwords or environment variables.
  merges:
    action: require_approval
    reason: It merges changes into a shared branch.

# An action for a tool's name, or for a pattern such as "admin_*", comes before these.
tools: {}

resources:
  action: allow
prompts:
  action: allow
