start:
  tools:
    - published: |      # the live version
        def double(number: float) -> float:
            """Double a number.

            Args:
                number: Any number.

            Returns:
                Twice the number.
            """
            return number + number
      draft: |          # a newer version, not published
        def double(number: float) -> float:
            """Double a number.

            Args:
                number: Any number.

            Returns:
                Twice the number.
            """
            return number * 2
      tested: true      # the draft has passed its tests
      examples:
        - {input: {number: 4}, expect: 8}
        - {input: {number: x}, expect: null, kind: error}   # or value, fields, runs
  agents:
    maths: [double]
