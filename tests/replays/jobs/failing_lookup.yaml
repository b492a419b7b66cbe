credentials:
  CRM_TOKEN: ${SECRET}
start:
  tools:
    - published: |
        # /// script
        # [tool.toolkiln]
        # hosts = ["${HOST}"]
        # credentials = ["CRM_TOKEN"]
        # ///
        import json
        import os
        from urllib.parse import urlencode
        from urllib.request import Request, urlopen


        def customer_lookup(email: str) -> dict:
            """Look a customer up in the CRM.

            Args:
                email: The customer's address.

            Returns:
                Plan and renewal date.
            """
            headers = {"Authorization": f"Bearer {os.environ['CRM_TOKEN']}"}
            found = json.load(urlopen(Request("${BASE}/customers?" + urlencode({"email": email}), headers=headers)))
            return {"plan": found["plan"], "renewal_date": found["renewal_date"]}
      examples:
        - {input: {email: ada@example.com}, expect: {plan: pro}, kind: fields}
  agents:
    support: [customer_lookup]
turns:
  - call: {agent: support, tool: customer_lookup, input: {email: bo@example.com}}
    expect:
      - {type: call, run: {ok: false}}
  - say: customer_lookup has been failing since this morning, what happened? fix it and make sure that case stays tested
    model:
      understand: {actions: [{do: why, tool: customer_lookup, fix: true, keep: true}]}
      answer: A customer on a trial has no renewal date.
      repair: |
        ```python
        # /// script
        # [tool.toolkiln]
        # hosts = ["${HOST}"]
        # credentials = ["CRM_TOKEN"]
        # ///
        import json
        import os
        from urllib.parse import urlencode
        from urllib.request import Request, urlopen


        def customer_lookup(email: str) -> dict:
            """Look a customer up in the CRM.

            Args:
                email: The customer's address.

            Returns:
                Plan and renewal date.
            """
            headers = {"Authorization": f"Bearer {os.environ['CRM_TOKEN']}"}
            found = json.load(urlopen(Request("${BASE}/customers?" + urlencode({"email": email}), headers=headers)))
            return {"plan": found["plan"], "renewal_date": found.get("renewal_date")}
        ```
    expect:
      - {type: message, text: "KeyError: 'renewal_date'"}
      - {type: message, text: has no renewal date}
      - {type: pending, kind: fix, text: Testing sends that input to}
    never:
      - {stage: test}
  - say: yes
    expect:
      - {stage: test, state: failed, run: {input: {email: bo@example.com}, error: KeyError}}
      - {type: pending, kind: rerun}
  - say: yes
    expect:
      - {stage: test, state: passed, attempt: 2, run: {result: {plan: trial, renewal_date: null}}}
      - {type: message, text: "Agents affected: support", source: found.get}
      - {type: message, text: '1. customer_lookup(email="bo@example.com") gives'}
      - {type: pending, kind: publish}
  - say: that's right
    expect:
      - {type: message, text: Kept as an example}
      - {type: pending, kind: publish}
  - say: yes
    expect:
      - {stage: publish, state: passed}
  - say: /examples
    expect:
      - {type: message, text: '{"email": "bo@example.com"} should give {"plan": "trial", "renewal_date": null}'}
