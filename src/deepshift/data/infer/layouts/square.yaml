- name: Square item detail
  source: https://squareup.com/help/ca/en/article/5200-square-glossary
  checked: true
  headers: [Date, Time, Item, Price Point Name, Net Sales, Transaction ID, Event Type]
  data:
    time: [Date, Time]
    value: Net Sales
    subtract: none
    marks: [Event Type]
    ignore: [Device Name]

- name: Square transactions
  source: https://squareup.com/help/ca/en/article/5200-square-glossary
  checked: false
  headers: [Date, Time, Net Sales, Gift Card Sales, Partial Refunds, Total Collected, Event Type]
  data:
    time: [Date, Time]
    # Refunds by amount stand outside Net Sales. The sums must show whether Service Charges are inside it.
    value: Net Sales+Partial Refunds
    marks: [Event Type, Transaction Status]
    ignore: [Source, Channel, Device Name, Device Nickname]
