data:
  path: null
  decimal: null
  sheet: null
  encoding: null
  time:
  - date
  value: sales
  subtract: []
  once_per: null
  series: []
  wide: null
  shifts: none
  day_start: 04:00
  known: []
  past: []
  static: []
  categorical: null
  country: US
  start: null
  end: null
  exclude: null
  events: null
  covariates: null
  stores: null
  date_format: null
  timezone: null
  kind: totals
  overlap: null
  item: []
model:
  name: ridge
  target: actual
  strategy: direct
  features: recent
  select: null
  lags: 14
  relative: true
  rows: 1000000
  validation_days: 84
  seed: 0
horizon: 7
sampler: grid
metric: mae
pruning: true
seed: 0
search:
  model.alpha:
  - 1.0
  - 10.0
  - 100.0
trainer: {}
trials: 2
group: null
backtest_days: 84
test_start: null
workers: 0
wandb: null
