data:
  path: <DataFrame>
  decimal: null
  sheet: null
  encoding: null
  time:
  - date
  value: units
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
  country: null
  start: null
  end: null
  exclude: null
  events: null
  covariates: null
  stores: null
  date_format: '%Y-%m-%d'
  timezone: null
  kind: totals
  overlap: null
  item:
  - dish
model:
  name: auto
  effort: 1.0
  learners: lightgbm,mlp
  networks: mlp,gru
  closures: true
  seed: 0
horizon: 7
start: null
staff:
  target: null
  minimum: null
  maximum: null
  service_level: 0.5
  hours: null
  shift_hours: null
  setup: null
  closing: null
  wage: null
  budget: null
prep:
  service_level: 0.8
adjustments: null
quantiles: []
