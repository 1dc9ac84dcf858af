# note 1
default: deny   # note 2

hide:
- c   # note 3
# note 4
- "other"
tools:   # note 5
    a:   # note 6
        # note 7
        action: allow   # note 8
        reason: >-
            Folded # and no comment
            over two lines

        rate_limit:   # note 9
            - max: 5   # note 10
              window: hour
            # note 11
            - 100/day
        when:
            - if: |
                args.n > 1
              action: deny

    # note 12
    b:
    c:
        reason: 'it''s
          long'   # note 13
        rate_limit: 3/day # note 14
# note 15
