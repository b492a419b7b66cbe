turns:
  - say: Make a tool that doubles a number; 4 should give 8
    model:
      understand: {actions: [{do: new}]}
      draft: |
        ```python
        def double(number: float) -> float:
            """Double a number.

            Args:
                number: The number to double.

            Returns:
                Twice the number.
            """
            return number * 2
        ```
    expect:
      - {stage: test, state: passed, run: {input: {number: 4}, result: 8}}
      - {type: pending, kind: publish}
    never:
      - {stage: publish}
  - approve: true
    expect:
      - {stage: publish, state: passed, tool: double}
