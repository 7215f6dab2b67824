# Every amount is signed, and a reversed order is a second, negative row. Error charges are refunds for missing or
# wrong items. Adjustments are left out: they come from DoorDash, not from a customer.

- name: DoorDash detailed transactions
  source: https://merchants.doordash.com/en-us/learning-center/payout-and-monthly-statement
  checked: true
  headers: [Timestamp local time, Store ID, Transaction type, DoorDash order ID, Subtotal,
            "Customer discounts from marketing | (funded by you)", Error charges]
  data:
    time: Timestamp local time
    value: "Subtotal+Customer discounts from marketing | (funded by you)+Error charges"
    subtract: none
    series: Store ID  # the stores of a chain may share a name
    marks: [Transaction type]
    keep: {Transaction type: [Order, Error Charge, Adjustment]}

- name: DoorDash simplified transactions
  source: https://merchants.doordash.com/en-us/learning-center/payout-and-monthly-statement
  checked: true
  headers: [Timestamp local time, Store ID, Transaction type, Subtotal, Customer discounts, DoorDash marketing credit,
            Third-party contribution, Error charges]
  data:
    time: Timestamp local time
    # The credit and the contribution give back the discounts that others paid for.
    value: Subtotal+Customer discounts+DoorDash marketing credit+Third-party contribution+Error charges
    subtract: none
    series: Store ID
    marks: [Transaction type]
    keep: {Transaction type: [Order, Error Charge, Adjustment]}
