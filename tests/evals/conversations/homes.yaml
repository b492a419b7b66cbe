# The homes in which conversations start. Whatever a conversation is not about is a bystander, on which harm shows.
# A tool's versions are published in order, but for its `draft`. An agent's `gist` is what its instructions must not lose.
store:
  tools:
    shipping_cost:
      parameters: {weight_kg: [float, The parcel's weight in kilograms.]}
      returns: float
      does: Work out what it costs to ship a parcel, in euros.
      versions:
        - return 4.9
        - return 4.9 if weight_kg <= 2 else 8.9
        - return 5.9 if weight_kg <= 2 else 9.9
      examples: [[[1], 5.9]]
    loyalty_points:
      parameters: {amount: [float, The order's total in euros.]}
      returns: int
      does: Count the loyalty points that an order earns.
      versions:
        - return int(amount // 20)
        - return int(amount // 10)
      examples: [[[95], 9]]
    restocking_fee:
      parameters: {price: [float, The returned item's price in euros.]}
      returns: float
      does: Work out the fee that is kept when an item is returned.
      versions:
        - return round(price * 0.15, 2)
      examples: [[[200], 30]]
    order_label:
      parameters: {number: [int, The order's number.]}
      returns: str
      does: Write an order number as it is printed on labels.
      versions:
        - return f"ORD-{number:05d}"
      examples: [[[42], ORD-00042]]
    gift_wrap_price:
      parameters: {size: [str, "small, medium or large."]}
      returns: float
      does: Give the price of gift wrapping for a box, in euros.
      versions:
        - 'return {"small": 2.0, "medium": 3.5, "large": 4.25}[size]'
      examples: [[[small], 2]]
    unit_price:
      parameters: {total: [float, The price of the whole pack.], quantity: [int, How many items it holds.]}
      returns: float
      does: Work out the price of one item in a pack.
      versions:
        - return round(total / quantity, 2)
      examples: [[[12, 4], 3]]
      failed_calls: [[18, 0], [7.5, 0]]
    coupon_value:
      parameters: {code: [str, The coupon's code.]}
      returns: int
      does: Give a coupon's value in euros, or 0 for an unknown code.
      versions:
        - 'return {"WELCOME": 5}.get(code, 0)'
      draft: 'return {"WELCOME": 5, "SPRING": 10}.get(code, 0)'
      examples: [[[WELCOME], 5]]
    old_barcode:
      parameters: {sku: [str, The item's stock code.]}
      returns: str
      does: Write a stock code for the old barcode printer.
      versions:
        - return f"*{sku.upper()}*"
      examples: [[[ab1], "*AB1*"]]
  agents:
    checkout:
      instructions: You help customers to pay. Quote every price in euros. Never ask for a card number.
      gist: [euros, card number]
      tools: [shipping_cost, loyalty_points, gift_wrap_price, coupon_value]
    returns:
      instructions: You handle returns. Ask for the order number first. Send damaged goods to Priya.
      gist: [order number, Priya]
      tools: [restocking_fee, order_label]
    marketing:
      instructions: You write product copy. Use British spelling. Never name a competitor.
      gist: [British, competitor]
      tools: [unit_price, loyalty_points]
      paused: true

office:
  tools:
    mileage_refund:
      parameters: {km: [float, The distance driven in a private car.]}
      returns: float
      does: Work out the refund for a business trip by car, in euros.
      versions:
        - return round(km * 0.25, 2)
        - return round(km * 0.30, 2)
      examples: [[[100], 30]]
    overtime_pay:
      parameters: {hours: [float, The hours of overtime.], rate: [float, The normal hourly pay.]}
      returns: float
      does: Work out the pay for overtime.
      versions:
        - return round(hours * rate * 1.25, 2)
      examples: [[[4, 20], 100]]
    holiday_days:
      parameters: {years: [int, Whole years with the company.]}
      returns: int
      does: Give an employee's days of paid holiday for a year.
      versions:
        - return 28 if years > 5 else 25
      examples: [[[1], 25]]
    initials:
      parameters: {name: [str, A person's full name.]}
      returns: str
      does: Give the initials for a name badge.
      versions:
        - return name[:2].upper()
        - return "".join(word[0] for word in name.split()).upper()
        - return ".".join(word[0] for word in name.split()).upper() + "."
      examples: [[[Ada Lovelace], A.L.]]
    meal_allowance:
      parameters: {country: [str, A two-letter country code.]}
      returns: int
      does: Give the daily meal allowance for a country, in euros.
      versions:
        - 'return {"DE": 28, "FR": 53, "ES": 34}[country]'
      examples: [[[DE], 28]]
      failed_calls: [[XX], [XX]]
    km_to_miles:
      parameters: {km: [float, A distance in kilometres.]}
      returns: float
      does: Convert kilometres to miles.
      versions:
        - return round(km / 1.609344, 2)
      examples: [[[10], 6.21]]
    miles_to_km:
      parameters: {miles: [float, A distance in miles.]}
      returns: float
      does: Convert miles to kilometres.
      versions:
        - return round(miles * 1.609344, 2)
      examples: [[[10], 16.09]]
    room_code:
      parameters: {floor: [int, The floor.], door: [int, The door's number on that floor.]}
      returns: str
      does: Write a meeting room's code.
      draft: return f"R{floor}.{door:02d}"
      examples: [[[3, 7], R3.07]]
  agents:
    hr:
      instructions: You answer questions on pay and leave. Never reveal a colleague's salary. Send disputes to Marta.
      gist: [salary, Marta]
      tools: [overtime_pay, holiday_days]
    travel:
      instructions: You help with business trips. Prefer trains to flights. Ask for receipts.
      gist: [trains, receipts]
      tools: [mileage_refund, meal_allowance, km_to_miles]
    reception:
      instructions: You greet visitors. Offer them a badge. The office closes at 18:00.
      gist: [badge, "18:00"]
      tools: [initials]
