# Replies recorded from mock.
format: 1
max_attempts: 3
start:
  tools:
  - published: |2

      def double(number: int):
          """Do what the test needs.

          Args:
              number: Something that the test supplies.

          Returns:
              A value.
          """
          return number * 2
    examples:
    - input: {number: 4}
      expect: 8
  agents:
    billing: []
    front: [double]
turns:
- say: /edit double put the factor first; 5 gives 10
  model:
    draft:
    - |-
      ```python

      def double(number: int):
          """Do what the test needs.

          Args:
              number: Something that the test supplies.

          Returns:
              A value.
          """
          return number + 2
      ```
    repair:
    - |-
      ```python

      def double(number: int):
          """Do what the test needs.

          Args:
              number: Something that the test supplies.

          Returns:
              A value.
          """
          return 2 * number
      ```
  expect:
  - {stage: draft, state: passed, tool: double, attempt: 1}
  - {stage: screen, state: passed, tool: double, attempt: 1}
  - stage: test
    state: failed
    tool: double
    attempt: 1
    run:
      input: {number: 5}
      ok: true
      matched: false
      result: 7
  - stage: test
    state: failed
    tool: double
    attempt: 1
    run:
      input: {number: 4}
      ok: true
      matched: false
      result: 6
  - {stage: draft, state: passed, tool: double, attempt: 2}
  - {stage: screen, state: passed, tool: double, attempt: 2}
  - stage: test
    state: passed
    tool: double
    attempt: 2
    run:
      input: {number: 5}
      ok: true
      matched: true
      result: 10
  - stage: test
    state: passed
    tool: double
    attempt: 2
    run:
      input: {number: 4}
      ok: true
      matched: true
      result: 8
  - {type: pending, kind: publish}
- approve: true
  expect:
  - {stage: publish, state: passed, tool: double, attempt: 1}
  - {type: done, status: ok}
- say: /attach double to billing
  expect:
  - {stage: attach, state: passed, tool: double, attempt: 1, agent: billing}
  - {type: done, status: ok}
