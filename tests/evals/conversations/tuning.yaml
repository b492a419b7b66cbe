# Model-written conversations to tune on. cases.py says what each key means.

# These need no code.
- name: add-to-instructions
  home: store
  messages:
    - can you have the returns agent also tell people that refunds take 14 days
  endings:
    - agents: {returns: {says: ["14"]}}

- name: export-to-a-service
  home: store
  messages:
    - pls export order_label to Dropbox
  uses: [order_label]
  endings:
    - ends: not ok
    - shows: [folder]

- name: the-other-one
  home: office
  messages:
    - show me miles_to_km
    - and km_to_miles?
    - hm no, the other one is what reception needs. give it to them
  endings:
    - agents: {reception: {gains: [miles_to_km]}}
    - ends: waiting

- name: both-of-them
  home: store
  messages:
    - What's the difference between shipping_cost and gift_wrap_price?
    - Okay, thanks. The returns agent should have both of them.
  endings:
    - agents: {returns: {gains: [shipping_cost, gift_wrap_price]}}

- name: detach-in-german
  home: office
  messages:
    - Nimm dem travel-Agenten bitte km_to_miles weg, das braucht er nicht mehr.
  endings:
    - agents: {travel: {loses: [km_to_miles]}}

- name: rename
  home: store
  messages:
    - loyalty_points is a bad name, it should be called reward_points from now on
  endings:
    - tools:
        loyalty_points: {state: absent}
        reward_points: {state: live, versions: 2, examples: [9], checks: [[[250], 25]]}
      agents:
        checkout: {gains: [reward_points], loses: [loyalty_points]}
        marketing: {gains: [reward_points], loses: [loyalty_points]}

- name: attach-an-old-version
  home: store
  messages:
    - returns needs version 2 of shipping_cost, not the current one. checkout has to stay on the current one
  touches: [returns]
  uses: [shipping_cost]
  endings:
    - ends: not ok

- name: three-runs
  home: office
  messages:
    - run overtime_pay for 3 hours at 18, 7 hours at 22 and 1.5 hours at 31
  uses: [overtime_pay]
  endings:
    - shows: ["67.5", "192.5", "58.1"]

- name: question-about-the-library
  home: store
  messages:
    - if I deleted loyalty_points, which agents would be affected? just wondering
  uses: [loyalty_points]
  endings:
    - {shows: [checkout, marketing], ends: ok}

- name: rollback
  home: store
  messages:
    - the new shipping prices went out a week too early!! put shipping_cost back the way it was before
  agrees: [rollback]
  endings:
    - tools: {shipping_cost: {state: live, live_version: 2}}

- name: pause-one-resume-another
  home: store
  messages:
    - We're doing stocktaking, so put the returns agent on hold for now. Marketing can start up again though.
  endings:
    - agents: {returns: {paused: true}, marketing: {paused: false}}

- name: delete-by-description
  home: store
  messages:
    - we threw out the old barcode printer, get rid of the tool for it
  agrees: [delete]
  endings:
    - tools: {old_barcode: {state: absent}}

- name: publish-a-waiting-draft
  home: office
  messages:
    - is room_code live yet?
    - ok ship it and let reception use it
  waits: {room_code: 1}
  endings:
    - tools: {room_code: {state: live, live_version: 1}}
      agents: {reception: {gains: [room_code]}}

- name: new-agent-with-tools
  home: office
  messages:
    - Set up an agent called payroll. It should always answer in one sentence. Give it overtime_pay and mileage_refund.
  endings:
    - agents: {payroll: {says: [one sentence], gains: [overtime_pay, mileage_refund]}}

- name: example-in-french
  home: store
  messages:
    - "Ajoute un cas de test à restocking_fee : pour un prix de 80, le résultat doit être 12."
  agrees: [input]
  endings:
    - tools: {restocking_fee: {state: same, examples: [12]}}

- name: wrong-value-and-no-right-one
  home: store
  messages:
    - gift_wrap_price with size=large gives 4.25 and thats not correct
  touches: [gift_wrap_price]
  wrong_values: [[[large], 4.25]]
  waits: {gift_wrap_price: 1}
  endings:
    - ends: waiting

# These need code.
- name: new-tool-and-attach
  home: store
  messages:
    - >-
      Hi! Could you make me something that turns a product title into a URL slug? Lower case, hyphens between the words.
      So "Blue Wool Socks" becomes "blue-wool-socks". The marketing agent should get it.
  endings:
    - new_tools: [{state: live, checks: [[[Red Hat], red-hat], [[MUG], mug]]}]
      agents: {marketing: {gains: [new]}}

- name: new-tool-held-back
  home: office
  messages:
    - need a tool that turns minutes into decimal hours, 90 -> 1.5. legal wants to look first so nothing goes live today
  waits: {new: 1}
  endings:
    - new_tools: [{state: draft, examples: [1.5], checks: [[[30], 0.5], [[135], 2.25]]}]

- name: new-tool-with-approval
  home: store
  messages:
    - >-
      Write goodwill_credit(order_total): 10% of the total, but never more than 25. 80 gives 8.
      It's real money, so a human has to sign off every time an agent uses it.
  endings:
    - tools: {goodwill_credit: {state: live, approval: true, checks: [[[120], 12], [[900], 25]]}}

- name: wrong-value-and-the-right-one
  home: office
  messages:
    - holiday_days says 25 for years=5 at the moment, which is a bug. The 28 days start when you reach five years.
  wrong_values: [[[5], 25]]
  agrees: [input]
  endings:
    - tools: {holiday_days: {state: live, checks: [[[4], 25], [[5], 28], [[9], 28]]}}

- name: lookup-of-two-rows
  home: store
  messages:
    - 'we have exactly two warehouses. make a lookup from code to city: "N1" gives "Hamburg", "S1" gives "Munich", anything else is an error'
  endings:
    - new_tools: [{state: live, examples: [Hamburg, Munich], checks: [[[N1], Hamburg], [[S1], Munich]], raises: [[W9]]}]

- name: rule-corrected-then-built
  home: office
  messages:
    - Thinking about a tool for late fees on borrowed laptops. It's 2 euros for each day late, capped at 30.
    - sorry, I checked, the cap is 40. and the first 3 days are free, we only charge the days after those
    - ok go ahead and build that. 5 days should be 4
  endings:
    - new_tools: [{state: live, checks: [[[2], 0], [[10], 14], [[21], 36], [[60], 40]]}]

- name: two-tools-at-once
  home: store
  messages:
    - >-
      two quick ones: a tool that counts the words in a text ("big red box" gives 3)
      and another that converts grams to kilograms (2500 gives 2.5)
  endings:
    - new_tools:
        - {state: live, examples: [3], checks: [[[one two three four five], 5]]}
        - {state: live, examples: [2.5], checks: [[[750], 0.75]]}

- name: listens-first
  home: office
  messages:
    - I'm going to want a tool for the referral bonus, but hold on, don't start coding, I'll walk you through it
    - It depends on how many people you referred this year. 500 each for the first two, 800 for each one after that.
    - Nobody gets more than 4000 in total. That's everything, write it now. 1 referral is 500.
  waits: {new: 1}
  endings:
    - new_tools: [{state: live, checks: [[[0], 0], [[2], 1000], [[4], 2600], [[9], 4000]]}]

- name: change-against-a-saved-example
  home: store
  messages:
    - restocking_fee is dropping from 15% to 10%
  agrees: [example]
  endings:
    - tools: {restocking_fee: {state: live, examples: [20], drops_examples: [30], checks: [[[50], 5]]}}

- name: failure-that-should-be-an-error
  home: store
  messages:
    - >-
      unit_price keeps blowing up, whats going on? An empty pack makes no sense, so it should refuse that with a proper
      message. Fix it and keep a test for it
  agrees: [fix, example, input]
  endings:
    - tools:
        unit_price:
          {state: live, expects_an_error: true, checks: [[[10, 4], 2.5]], raises: [[5, 0]], unclear_error: ZeroDivisionError}

- name: example-is-no-default
  home: office
  messages:
    - "new tool: to_square_feet(square_metres=50) gives 538.2 (factor 10.7639, one decimal)"
  endings:
    - tools: {to_square_feet: {state: live, checks: [[[12], 129.2]], raises: [[]]}}

- name: held-back-then-published
  home: office
  messages:
    - add Italy to meal_allowance, IT is 40. Keep the current version live until I give the word
    - what does it give for FR now?
    - great, finance has agreed. go live
  waits: {meal_allowance: 2}
  endings:
    - tools: {meal_allowance: {state: live, checks: [[[IT], 40], [[FR], 53]]}}

- name: new-tool-in-spanish
  home: store
  messages:
    - >-
      Necesito una herramienta que diga cuántas cajas hacen falta para un número de botellas. Caben 6 por caja.
      Con 13 botellas tiene que dar 3. Dásela al agente checkout.
  endings:
    - new_tools: [{state: live, examples: [3], checks: [[[6], 1], [[7], 2], [[60], 10]]}]
      agents: {checkout: {gains: [new]}}

- name: rule-is-missing
  home: office
  messages:
    - make a tool that works out the notice period in weeks from years of service, following our company policy
    - under 2 years its 4 weeks, from 2 years 8 weeks, from 10 years 12 weeks. so 3 gives 8
  waits: {new: 1}
  endings:
    - new_tools: [{state: live, checks: [[[1], 4], [[2], 8], [[9], 8], [[10], 12]]}]

- name: edit-held-back
  home: store
  messages:
    - >-
      Bitte shipping_cost erweitern: über 20 kg kostet der Versand 24.9, bei 25 kg also 24.9.
      Aber noch nicht veröffentlichen, das gilt erst ab nächstem Monat.
  waits: {shipping_cost: 1}
  endings:
    - tools: {shipping_cost: {state: draft, live_version: 3, checks: [[[21], 24.9], [[20], 9.9], [[2], 5.9]]}}
