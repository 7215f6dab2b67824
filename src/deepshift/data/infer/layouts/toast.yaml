- name: Toast order details
  source: https://doc.toasttab.com/doc/platformguide/adminDataExportFieldReference.html
  checked: true
  headers: [Order Id, Opened, Discount Amount, Amount, Tax, Gratuity, Voided]
  data:
    time: Opened
    value: Amount  # after discounts; tax, tip and gratuity make up Total
    subtract: none
    marks: [Voided]
    ignore: [Revenue Center, Dining Area]

- name: Toast item selection details
  source: https://doc.toasttab.com/doc/platformguide/adminDataExportFieldReference.html
  checked: false
  headers: [Order Id, Sent Date, Order Date, Menu Item, Gross Price, Net Price, "Void?"]
  data:
    time: Order Date
    value: Net Price  # of the whole line, not of one unit
    subtract: none
    marks: ["Void?", Deferred]
    ignore: [Dining Area]

- name: Toast sales by day
  checked: false
  headers: [yyyyMMdd, Net sales, Total orders, Total guests]
  data:
    time: yyyyMMdd
    value: Net sales
    subtract: none
    date_format: "%Y%m%d"
