# notice 5: `default` is left out
# notice 7: reconnects
# notice 8: no protection
# notice 9: count separately
tools:
  query:
    rate_limit: [10/minute, {max: 1, window: 1, per: team, counter: c}]
    when: [{if: 'args.query.contains("DROP")', action: deny}]
  other: {rate_limit: {max: 1, window: 2, per: team, counter: c}}
tests: [{tool: anything, expect: allow}]
