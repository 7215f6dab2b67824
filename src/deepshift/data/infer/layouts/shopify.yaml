- name: Shopify orders
  checked: false
  headers: [Financial Status, Subtotal, Created at, Lineitem quantity, Lineitem price, Cancelled at, Refunded Amount]
  data:
    time: Created at
    # After discounts, and only on an order's first line. It holds tax if the shop's prices do.
    value: Subtotal
    marks: [Financial Status, Cancelled at]
    # A refund has no row of its own: it changes the status of the order.
    exclude: {Financial Status: [refunded]}
    keep: {Financial Status: [authorized, partially_paid, partially_refunded]}
    ignore: [Vendor, Source]

- name: Shopify total sales over time
  source: https://help.shopify.com/manual/reports-and-analytics/shopify-reports/report-types/sales-report
  checked: false
  headers: [Day, Gross sales, Discounts, Net sales, Shipping charges, Duties, Additional fees, Total sales]
  data:
    time: Day
    value: Net sales
    subtract: none
