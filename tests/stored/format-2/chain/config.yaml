data:
  path: <DataFrame>
  decimal: null
  sheet: null
  encoding: null
  time:
  - date
  value: sales
  subtract: []
  once_per: null
  series:
  - store
  wide: null
  shifts: none
  day_start: 04:00
  known:
  - promo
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
  date_format: '%Y-%m-%d'
  timezone: null
  kind: totals
  overlap: null
  item: []
run: ../first
horizon: 7
start: '2026-01-15'
staff:
  target: 120.0
  minimum: null
  maximum: null
  service_level: 0.5
  hours: 11:00-22:00
  shift_hours: null
  setup: null
  closing: null
  wage: null
  budget: null
prep:
  service_level: 0.8
adjustments: adjustments.csv
quantiles: []
