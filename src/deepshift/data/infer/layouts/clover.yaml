- name: Clover orders
  checked: false
  headers: [Order Date, Tax Amount, Service Charge, Order Total, Payments Total, Refunds Total, Order Payment State]
  data:
    time: Order Date
    value: Order Total  # after discounts, without the tip
    subtract: [Tax Amount, Service Charge, Refunds Total]
    marks: [Order Payment State]
    # A refund has no row of its own: it changes the state of the order.
    exclude: {Order Payment State: [Refunded]}
    keep: {Order Payment State: [Partially Refunded]}

- name: Clover payments
  checked: false
  headers: [Payment Date, Payment ID, Tender, Amount, Tax Amount, Tip Amount, Result, Refund Amount]
  data:
    time: Payment Date
    value: Amount  # with tax, without the tip
    subtract: [Tax Amount, Refund Amount]
    marks: [Result]
    exclude: {Result: [FAIL]}
    ignore: [Device]

- name: Clover line items
  checked: false
  headers: [Line Item Date, Item Revenue, Order Discount Proportion, Item Total, Refunded, Order Payment State,
            Service Charge]
  data:
    time: Line Item Date
    value: Item Total  # with modifiers, after its share of the order's discounts
    subtract: none
    marks: [Order Payment State]
    # Both are flags. A refunded line is the sale itself, so it is left out and not made negative.
    exclude: {Refunded: ["true"], Service Charge: ["True"]}
    keep: {Order Payment State: [Partially Refunded]}
