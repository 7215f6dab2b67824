- name: Uber Eats payment details
  source: https://help.uber.com/restaurants/article/view-and-download-payment-statements-and-details?nodeId=3f66d7f8-cf11-438b-b0d1-13fe0bf8f3ef
  checked: true
  headers: [Store Name, Order Status, Order Date, Order Accept Time, Sales (excl. tax), Order Error Adjustments,
            Price adjustments (excl. tax), Offers on items (incl. tax), Tax On Offers on items]
  data:
    time: [Order Date, Order Accept Time]
    # An offer is negative and includes its tax, which is negative too and must be given back.
    value: "Sales (excl. tax)+Order Error Adjustments+Price adjustments (excl. tax)+Offers on items (incl. tax)\
      +-Tax On Offers on items"
    subtract: none
    series: Store Name  # Store ID is often empty
    marks: [Order Status]
    exclude: {Order Status: [Unfulfilled]}
