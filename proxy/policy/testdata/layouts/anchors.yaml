hide: a
tools:
  a: &base   # note 1
    action: deny
    rate_limit: &slow {max: 1, window: day}
  b: *base   # note 2
  c:
    <<: *base   # note 3
    reason: Mine.
all_tools: {rate_limit: *slow}
