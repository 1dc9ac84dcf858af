# notice 13: allows 499
# notice 13: shared by all callers
# notice 13: windows slide
# notice 13: refunds a charge
default: deny
tools:
  order:
    rules:
      - name: known size
        conditions: [{path: args.size, op: in, value: [1, 2.5, large]}]
      - name: daily total
        conditions:
          - {path: state.order.total, op: lt, value: 500}
        state: {counter: total, window: day, increment_from: args.price}
  tag:
    rules:
      - conditions:
          - {path: args.tags, op: contains, value: ok}
          - {path: args.force, op: neq, value: true}
      - {action: require_approval, conditions: [{path: args.env, op: regex, value: '^prod\b'}]}
  look: {rules: []}
  burn: {rules: [{action: deny, on_deny: No.}]}
  "*":
    rules: [{rate_limit: 5/hour}]
tests:
  - {tool: order, args: {size: "1", price: 499}, expect: allow}
  - {tool: order, args: {size: 2.50, price: 1}, expect: allow}
  - {tool: order, args: {size: large, price: 500}, expect: deny}
  - {tool: order, args: {size: 3, price: 1}, expect: deny}
  - {tool: order, args: {price: 1}, expect: deny}
  - {tool: tag, args: {tags: [a, ok], force: false}, expect: allow}
  - {tool: tag, args: {tags: looks ok, force: false, env: prod}, expect: require_approval}
  - {tool: tag, args: {tags: [ok], force: "true"}, expect: deny}
  - {name: a missing argument fails neq, tool: tag, args: {tags: [ok]}, expect: deny}
  - {tool: look, expect: allow}
  - {tool: burn, expect: deny}
  - {name: the wildcard allows none, tool: other, expect: deny}
