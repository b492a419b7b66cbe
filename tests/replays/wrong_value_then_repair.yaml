# A wrong value, a crash and a draft that repeats the example each lead to another attempt, and to one version.
turns:
  - say: /new convert Celsius to Fahrenheit. 100 -> 212, 0 -> 32
    model:
      draft: |
        ```python
        def to_fahrenheit(celsius: float) -> float:
            """Convert Celsius to Fahrenheit.

            Args:
                celsius: Degrees Celsius.

            Returns:
                Degrees Fahrenheit.
            """
            return celsius * 2 + 32
        ```
      repair:
        - |
          ```python
          def to_fahrenheit(celsius: float) -> float:
              """Convert Celsius to Fahrenheit.

              Args:
                  celsius: Degrees Celsius.

              Returns:
                  Degrees Fahrenheit.
              """
              return 212 / celsius
          ```
        - |
          ```python
          def to_fahrenheit(celsius: float) -> float:
              """Convert Celsius to Fahrenheit.

              Args:
                  celsius: Degrees Celsius.

              Returns:
                  Degrees Fahrenheit.
              """
              return 212
          ```
        - |
          ```python
          def to_fahrenheit(celsius: float) -> float:
              """Convert Celsius to Fahrenheit.

              Args:
                  celsius: Degrees Celsius.

              Returns:
                  Degrees Fahrenheit.
              """
              return celsius * 9 / 5 + 32
          ```
    expect:
      - {stage: test, state: failed, attempt: 1, run: {result: 232, expect: 212, matched: false}}
      - {stage: test, state: failed, attempt: 2, run: {error: ZeroDivisionError}}
      - {stage: test, state: failed, attempt: 3, findings: [{reason: ignores its parameters}]}
      - {stage: test, state: passed, attempt: 4, run: {input: {celsius: 100}}}
      - {stage: test, state: passed, attempt: 4, run: {input: {celsius: 0}}}
      - {type: pending, kind: publish, text: v1}
