# The question has no expected value. The first answer counts Saturday, and the user's correction becomes the example.
turns:
  - say: SLA deadline from ticket time and priority. P1 4h, P2 2 business days, 9-17 Berlin. what do you get for Friday 16:30?
    model:
      understand: {actions: [{do: new}]}
      examples: {examples: [{input: {opened: "2026-01-02T16:30", priority: P1}}]}
      draft: |
        ```python
        from datetime import datetime, timedelta
        from typing import Literal

        HOURS = {"P1": 4, "P2": 16}


        def sla_deadline(opened: datetime, priority: Literal["P1", "P2"]) -> datetime:
            """Work out when a ticket is due, counting 9 to 17 in Berlin.

            Args:
                opened: When the ticket was opened, in Berlin time.
                priority: P1 or P2.

            Returns:
                The deadline, in Berlin time.
            """
            now, left = opened, HOURS[priority] * 60
            while left:
                left -= 9 <= now.hour < 17
                now += timedelta(minutes=1)
            return now
        ```
    expect:
      - {type: pending, kind: input, text: This is only my reading}
    never:
      - {stage: test}
  - say: yes
    expect:
      - {stage: test, state: passed, run: {result: "2026-01-03T12:30:00", matched: null}}
      - {type: pending, kind: publish}
  - say: no, it should be 2026-01-05T12:30:00
    model:
      repair: |
        ```python
        from datetime import datetime, timedelta
        from typing import Literal

        HOURS = {"P1": 4, "P2": 16}


        def sla_deadline(opened: datetime, priority: Literal["P1", "P2"]) -> datetime:
            """Work out when a ticket is due, counting 9 to 17 in Berlin.

            Args:
                opened: When the ticket was opened, in Berlin time.
                priority: P1 or P2.

            Returns:
                The deadline, in Berlin time.
            """
            now, left = opened, HOURS[priority] * 60
            while left:
                left -= now.weekday() < 5 and 9 <= now.hour < 17
                now += timedelta(minutes=1)
            return now
        ```
    expect:
      - {stage: test, state: failed}
      - {stage: test, state: passed, run: {result: "2026-01-05T12:30:00", matched: true}}
      - {type: pending, kind: publish, text: v2}
  - say: yes
    expect:
      - {stage: publish, state: passed}
  - say: /test opened=2026-01-02T16:30 priority=P2
    expect:
      - {stage: test, state: passed, run: {result: "2026-01-06T16:30:00"}}
  - say: That's right
    expect:
      - {type: message, text: 'should give "2026-01-06T16:30:00"'}
  - say: show me its examples
    model:
      understand: {actions: [{do: examples}]}
    expect:
      - {type: message, text: '"P2"} should give "2026-01-06T16:30:00"'}
