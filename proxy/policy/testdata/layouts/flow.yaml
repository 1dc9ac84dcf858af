default: allow
hide: [ a,   # note 1
  b ]   # note 2
tools: {
  a: {action: require_approval, approvers: [x, y],   # note 3
      reason: "é, }"},   # note 4
  b: ,
  c: {rate_limit: [1/day,   # note 5
    2/week]}   # note 6
  }
