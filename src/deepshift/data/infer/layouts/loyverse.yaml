# Net sales hold any tax that is included in prices, but none that is added to them, so no layout sets `subtract`.

- name: Loyverse receipts
  source: https://help.loyverse.com/help/sales-summary-report-back-office
  checked: true
  headers: [Date, Receipt number, Receipt type, Gross sales, Net sales, Total collected, Cost of goods]
  data:
    time: Date
    value: Net sales
    marks: [Receipt type, Status]
    ignore: [POS]

- name: Loyverse receipts by item
  source: https://help.loyverse.com/help/sales-summary-report-back-office
  checked: true
  headers: [Date, Receipt number, Receipt type, Item, Modifiers applied, Quantity, Net sales]
  data:
    time: Date
    value: Net sales
    marks: [Receipt type, Status]
    ignore: [POS]

- name: Loyverse sales summary
  source: https://help.loyverse.com/help/sales-summary-report-back-office
  checked: true
  headers: [Date, Gross sales, Refunds, Discounts, Net sales, Cost of goods, Gross profit, Margin]
  data:
    time: Date
    value: Net sales
