# Order lines of the Brazilian marketplace Olist. The sellers of one product compete.
data:
  path: ../shared/data/olist/order_lines.csv.gz
  time: order_purchase_timestamp
  value: rows
  price: price
  series: [product_id, seller_id]
  market: product_id
  past: freight_value
  static: [product_category_name, product_photos_qty, product_weight_g, seller_state]
  country: BR
