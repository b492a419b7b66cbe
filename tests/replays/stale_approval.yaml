# Approving v1 must not publish the v2 that arrived in the meantime.
turns:
  - say: /new convert Celsius to Fahrenheit; 100 should give 212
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
            return celsius * 9 / 5 + 32
        ```
    expect:
      - {type: pending, kind: publish, text: "Publish to_fahrenheit v1?"}
      - {type: done, status: waiting}
  - add: |
      def to_fahrenheit(celsius: float) -> float:
          """Convert Celsius to Fahrenheit.

          Args:
              celsius: Degrees Celsius.

          Returns:
              Degrees Fahrenheit.
          """
          return 32 + celsius * 1.8
  - approve: true
    expect:
      - {stage: publish, state: failed}
      - {type: done, status: failed, error: was changed in the meantime}
  - say: yes
    expect:
      - {type: message, text: No question is waiting}
  - say: /show
    expect:
      - {type: message, text: "to_fahrenheit (v2, draft)"}
