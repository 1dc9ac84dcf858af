default: require_approval
categories:
  write:
    when: [{if: has(args.c), action: deny}]
tools:
  named: {}
  pay:
    action: allow
    when:
      - {if: has(args.a), action: require_approval}
      - {if: has(args.b), action: deny}
  "p*":
    when: {if: has(args.g), action: require_approval}
  spend:
    action: allow
    budget: {sum: args.order.total, max: 100.10, window: day}
  tip:
    action: allow
    budget: [{sum: 'args["the-tip"]', max: 10, window: week, if_missing: 10}]
all_tools:
  when: [{if: has(args.all), action: deny}]
prompts:
  action: allow
  when: [{if: 'prompt.name == "sudo" || has(args.secret)', action: deny}]
tests:
  - {name: a name lifts only deny, tool: named, expect: require_approval, rule: /default}
  - {tool: pay, expect: allow}
  - {tool: pay, args: {a: 1}, expect: require_approval, rule: /tools/pay/when/0}
  - {tool: pay, args: {a: 1, b: 1}, expect: deny, rule: /tools/pay/when/1}
  - {tool: pay, args: {g: 1}, expect: require_approval, rule: /tools/p*/when}
  - {tool: pay, category: write, args: {c: 1}, expect: deny, rule: /categories/write/when/0}
  - {tool: pay, args: {all: 1}, expect: deny, rule: /all_tools/when/0}
  - {tool: spend, args: {order: {total: 100.1}}, expect: allow}
  - {tool: spend, args: {order: {total: 100.100000000000000001}}, expect: deny, rule: /tools/spend/budget}
  - {tool: spend, args: {order: {total: -5000}}, expect: deny}
  - {tool: spend, args: {order: {total: 1e19}}, expect: deny}
  - {tool: spend, args: {order: {total: "1"}}, expect: deny}
  - {tool: spend, args: {order: {total: 1, Total: 900}}, expect: deny}
  - {tool: spend, args: {order: 1}, expect: deny}
  - {tool: spend, expect: deny}
  - {tool: tip, expect: allow}
  - {tool: tip, args: {the-tip: null}, expect: allow}
  - {tool: tip, args: {The-Tip: 900}, expect: deny, rule: /tools/tip/budget/0}
  - {prompt: greet, args: {all: x}, expect: allow}
  - {prompt: sudo, expect: deny}
  - {prompt: greet, args: {secret: x}, expect: deny}
  - {resource: "memo://a", expect: require_approval}
