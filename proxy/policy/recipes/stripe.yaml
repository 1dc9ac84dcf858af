# For Stripe's MCP server: small refunds go through, and other money waits for a person.
#
# Gaps:
# - Amounts are in the payment's smallest unit, and a refund does not name its currency:
#   5000 is 50 dollars or 5,000 yen, and the budget adds them alike.
# - A refund with no amount returns the whole payment. It needs approval and counts as 50000, whatever its size.
# - Reading is open, customers' details included. Use a restricted key to narrow that.
version: "1"
description: Stripe
default: deny

categories:
  read: {action: allow}
  other: {action: require_approval}
  write: {action: require_approval}
  execute: {action: deny}
  destructive: {action: require_approval}
  financial: {action: require_approval}

tools:
  "list_*": {action: allow}
  retrieve_balance: {action: allow}
  create_customer: {action: allow, rate_limit: {max: 60, window: hour, per: member}}
  create_product: {action: allow, rate_limit: {max: 60, window: hour, per: member}}
  create_refund:
    action: allow
    when:
      - if: '!given(args.amount) || args.amount > 5000'
        action: require_approval
        reason: The refund is large, or is for the whole payment.
    rate_limit: {max: 20, window: hour, per: member}
    budget: {sum: args.amount, max: 200000, window: day, if_missing: 50000}
  create_coupon: {action: require_approval}
  create_payment_link: {action: require_approval}
  finalize_invoice: {action: require_approval}
  update_dispute: {action: require_approval}
  update_subscription: {action: require_approval}
  cancel_subscription: {action: require_approval}

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: list_payment_intents, expect: allow}
  - {tool: create_refund, args: {amount: 5000}, expect: allow}
  - {tool: create_refund, args: {amount: 5001}, expect: require_approval}
  - {name: a full refund, tool: create_refund, expect: require_approval}
  - {name: an amount as text, tool: create_refund, args: {amount: "900000"}, expect: deny}
  - {name: more than a day's budget, tool: create_refund, args: {amount: 200001}, expect: deny}
  - {tool: cancel_subscription, expect: require_approval}
