# The demo's agent has this policy. Change it and play the demo again to see the difference.
version: "1"
default: deny

categories:
  read:
    action: allow

tools:
  create_product:
    action: allow
    rate_limit: {max: 2, window: hour, per: agent}
  delete_product:
    action: deny
    reason: Products are removed by people, not by agents.
  refund_order:
    action: require_approval
    reason: It moves money.
