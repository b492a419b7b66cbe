start:
  tools:
    - published: |
        from decimal import ROUND_HALF_UP, Decimal

        RATES = {"DE": "19", "FR": "20", "UK": "20"}


        def vat(net: float, country: str) -> float:
            """Work out the VAT on a net amount.

            Args:
                net: The amount before tax.
                country: A two-letter code.

            Returns:
                The tax, rounded to cents.
            """
            tax = Decimal(str(net)) * Decimal(RATES[country]) / 100
            return float(tax.quantize(Decimal("0.01"), ROUND_HALF_UP))
      examples:
        - {input: {net: 1.5, country: DE}, expect: 0.29}
  agents:
    billing: [vat]
turns:
  - add: |
      from decimal import ROUND_HALF_UP, Decimal

      RATES = {"DE": "19", "FR": "20", "UK": "20", "CH": "8.1"}


      def vat(net: float, country: str) -> float:
          """Work out the VAT on a net amount.

          Args:
              net: The amount before tax.
              country: A two-letter code.

          Returns:
              The tax, rounded to cents.
          """
          tax = Decimal(str(net)) * Decimal(RATES[country]) / 100
          return float(tax.quantize(Decimal("0.01"), ROUND_HALF_UP))
  - say: /publish vat
  - add: |
      from decimal import ROUND_HALF_UP, Decimal

      RATES = {"DE": "19", "FR": "20", "UK": "20", "CH": "81", "IT": "22"}


      def vat(net: float, country: str) -> float:
          """Work out the VAT on a net amount.

          Args:
              net: The amount before tax.
              country: A two-letter code.

          Returns:
              The tax, rounded to cents.
          """
          tax = Decimal(str(net)) * Decimal(RATES[country]) / 100
          return float(tax.quantize(Decimal("0.01"), ROUND_HALF_UP))
  - say: /test vat net=100 country=IT gives 22
  - say: /publish vat
  - call: {agent: billing, tool: vat, input: {net: 100, country: CH}}
  - say: that last version is wrong. go back to v2 and show me the diff
    model:
      understand: {actions: [{do: rollback, numbers: [2]}]}
    expect:
      - {type: message, text: "was 81.0, now 8.1", source: "--- v3\n+++ v2"}
      - {type: pending, kind: rollback, text: "Make vat v2 live again for billing? It fails 1 newer example:\n- example 2"}
    never:
      - {stage: draft}
  - say: /versions
    expect:
      - {type: message, text: "v3, live"}
  - say: /retry
  - say: yes
    expect:
      - {type: message, text: "vat v2 is live for billing, in place of v3"}
  - call: {agent: billing, tool: vat, input: {net: 100, country: CH}}
    expect:
      - {type: call, run: {version: 2, result: 8.1}}
  - say: /versions
    expect:
      - {type: message, text: "v2, live"}
