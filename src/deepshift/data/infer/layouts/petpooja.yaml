- name: Petpooja orders master report
  checked: false
  headers: [Invoice No., Date, Status, My Amount (₹), Discount (₹), Net Sales (₹)(M.A - D)]
  data:
    time: Date
    value: Net Sales (₹)(M.A - D)
    subtract: none
    marks: [Status]
    exclude: {Invoice No.: [Total, Min., Max., Avg.]}  # summary rows
    ignore: [Area]  # a part of the restaurant

- name: Petpooja sales by item and invoice
  checked: false
  headers: [Timestamp, Invoice No., Qty., Sub Total, Discount, Tax, Final Total, HSN]
  data:
    time: Timestamp
    value: Sub Total
    subtract: [Discount]
    marks: [Status]
    ignore: [Area]
