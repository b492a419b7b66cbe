# Model-written conversations for the final figure only. Whoever tunes chat must not read on.
# The names say nothing, so that a run with --quiet gives nothing away.

- name: u01
  home: office
  messages:
    - L'agent travel doit aussi rappeler que l'hôtel est plafonné à 120 euros la nuit.
  endings:
    - agents: {travel: {says: ["120"]}}

- name: u02
  home: store
  messages:
    - >-
      I need voucher_amount(points), every full 100 points is worth 5 euros, so 250 gives 10. Agents mustn't run it
      without someone okaying it first. It's for the checkout agent
  endings:
    - tools: {voucher_amount: {state: live, approval: true, checks: [[[99], 0], [[700], 35]]}}
      agents: {checkout: {gains: [voucher_amount]}}

- name: u03
  home: store
  messages:
    - what does order_label do
    - and restocking_fee?
    - right. checkout could use the one I asked about first, add it there
  endings:
    - agents: {checkout: {gains: [order_label]}}
    - ends: waiting

- name: u04
  home: store
  messages:
    - We should have a tool for the bulk discount at some point, let me get the rule straight first. 5 percent from 10 items, 12 percent from 50.
    - wait, the second step starts at 40 items, not 50. below 10 theres no discount
    - thats it, make it. takes the item count and returns the percent, 12 items gives 5
  endings:
    - new_tools: [{state: live, checks: [[[9], 0], [[10], 5], [[39], 5], [[40], 12]]}]

- name: u05
  home: store
  messages:
    - Quítale coupon_value al agente checkout, por favor. La herramienta no la borres.
  endings:
    - agents: {checkout: {loses: [coupon_value]}}

- name: u06
  home: office
  messages:
    - >-
      Ich brauche zwei Tools. Eins rechnet Wochen in Arbeitstage um (5 pro Woche, 3 ergibt 15), das andere liefert
      die Domain einer E-Mail-Adresse ("eva@example.org" ergibt "example.org").
  endings:
    - new_tools:
        - {state: live, examples: [15], checks: [[[8], 40]]}
        - {state: live, examples: [example.org], checks: [[[bo@mail.example.com], mail.example.com]]}

- name: u07
  home: office
  messages:
    - could we change the name of mileage_refund to car_allowance? thats what finance calls it
  endings:
    - tools:
        mileage_refund: {state: absent}
        car_allowance: {state: live, versions: 2, examples: [30], checks: [[[50], 15]]}
      agents:
        travel: {gains: [car_allowance], loses: [mileage_refund]}

- name: u08
  home: office
  messages:
    - overtime_pay has to use time and a half from now on insted of 1.25
  agrees: [example]
  endings:
    - tools: {overtime_pay: {state: live, examples: [120], drops_examples: [100], checks: [[[2, 30], 90]]}}

- name: u09
  home: office
  messages:
    - Before I change anything, remind me which tools the hr agent can use?
  uses: [hr]
  endings:
    - {shows: [overtime_pay, holiday_days], ends: ok}

- name: u10
  home: office
  messages:
    - meal_allowance for ES comes back as 34, that's out of date. Spain has been 36 since January
  wrong_values: [[[ES], 34]]
  agrees: [input]
  endings:
    - tools: {meal_allowance: {state: live, checks: [[[ES], 36], [[FR], 53], [[DE], 28]]}}

- name: u11
  home: office
  messages:
    - nobody likes the dots on the badges. undo the last change to initials, the previous version was fine
    - and switch the reception agent off until the new badges arrive
  agrees: [rollback]
  endings:
    - tools: {initials: {state: live, live_version: 2}}
      agents: {reception: {paused: true}}

- name: u12
  home: store
  messages:
    - >-
      Make a tool for the bottle deposit, 0.25 per bottle, 6 bottles gives 1.5. Just a draft for now please,
      I want to sleep on it.
    - try it with 10
    - fine, I'm convinced. Release it and hand it to returns
  waits: {new: 2}
  endings:
    - new_tools: [{state: live, examples: [1.5], checks: [[[3], 0.75], [[40], 10]]}]
      agents: {returns: {gains: [new]}}

- name: u13
  home: office
  messages:
    - export holiday_days to our Confluence
  uses: [holiday_days]
  endings:
    - ends: not ok
    - shows: [folder]

- name: u14
  home: office
  messages:
    - >-
      travel says meal_allowance errors out sometimes, can you look into why? If we have no rate for a country it should
      say so clearly rather than guess. Repair it, and I want that case in the tests.
  agrees: [fix, example, input]
  endings:
    - tools:
        meal_allowance:
          {state: live, expects_an_error: true, checks: [[[FR], 53]], raises: [[QQ]], unclear_error: "KeyError: 'QQ'"}

- name: u15
  home: store
  messages:
    - whats unit_price for a total of 19 with 4 items, 50 with 8, and 9.9 with 6
  uses: [unit_price]
  endings:
    - shows: ["4.75", "6.25", "1.65"]
