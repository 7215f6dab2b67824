# Dominick's weekly scanner data. The brands in one store compete.
data:
  path: ../shared/data/orange-juice/weekly.csv.gz
  time: date
  value: units
  price: price
  series: [store, brand]
  market: store
  known: [deal, feat]
  margin: margin_percent  # known only afterwards, so it gives the cost and is no feature
  country: US-IL
test_start: 1992-01-23
