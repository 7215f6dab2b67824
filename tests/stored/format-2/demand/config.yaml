data:
  path: <DataFrame>
  decimal: null
  sheet: null
  encoding: null
  time: date
  value: units
  price: price
  series:
  - store
  - brand
  market:
  - store
  known: []
  past: []
  static: []
  categorical: []
  ignore: []
  cost: null
  margin: null
  views: null
  kind: totals
  week_start: monday
  live_weeks: 4
  country: DE
  start: null
  end: null
  date_format: null
  exclude: null
  overlap: null
plan: null
run: null
protocol: time
test_start: null
members:
- elastic-net
- tree
- forest
- boosting
- lightgbm
- log-log
- mlp
level2: weights
below: null
subsets: 20
folds: 10
seed: 0
