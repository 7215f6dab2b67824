- name: Grubhub transactions
  source: https://get.grubhub.com/help-center/grubhub-finacial-statement
  checked: true
  headers: [transaction_date, transaction_time_local, grubhub_store_id, transaction_type, subtotal,
            merchant_funded_promotion, merchant_funded_loyalty]
  data:
    time: [transaction_date, transaction_time_local]
    value: subtotal+merchant_funded_promotion+merchant_funded_loyalty  # a refund gives its promotion back
    subtract: none
    series: grubhub_store_id  # the stores of a chain share one store_name
    marks: [transaction_type]
    # A cancelled order keeps its row, and a negative one undoes it, so both must count.
    keep: {transaction_type: [Prepaid Order, Order Adjustment, Cancellation]}
