# The second time, the tool exists, and the rest of the request goes on with it.
turns:
  - say: do we already have something that checks IBANs? if not make one, try some nasty inputs, and export it so I can use it from an MCP client and our LangGraph app
    model:
      understand: {actions: [{do: find, value: checks IBANs}, {do: new}, {do: edges}, {do: export}]}
      draft: |
        ```python
        def check_iban(iban: str) -> bool:
            """Check whether an IBAN is valid.

            Args:
                iban: The account number, with or without spaces.

            Returns:
                Whether its check digits are right.
            """
            text = iban.replace(" ", "").upper()
            if not (15 <= len(text) <= 34 and text.isascii() and text.isalnum()):
                return False
            return int("".join(str(int(letter, 36)) for letter in text[4:] + text[:4])) % 97 == 1
        ```
    expect:
      - {type: message, text: No tool in the library}
      - {type: pending, kind: input}
  - say: iban=DE89370400440532013000 gives true
    expect:
      - {type: message, text: 'check_iban(iban="de89370400440532013000") gives true'}
      - {type: pending, kind: publish}
  - say: all correct
    expect:
      - {type: message, text: 'check_iban(iban="") should give false'}
      - {type: pending, kind: publish}
  - say: yes
    expect:
      - {stage: publish, state: passed}
      - {type: message, text: "test_check_iban.py. `pytest` there needs no toolkiln.\nFor an MCP client"}
  - say: do we already have something that checks IBANs? if not make one, try some nasty inputs, and export it so I can use it from an MCP client and our LangGraph app
    model:
      understand: {actions: [{do: find, value: checks IBANs}, {do: new}, {do: edges}, {do: export}]}
    expect:
      - {type: pending, kind: similar, text: "check_iban (v1, published)"}
  - say: no
    expect:
      - {type: message, text: langchain_tools}
    never:
      - {stage: draft}
