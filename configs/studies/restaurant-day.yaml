# The restaurant study, a day ahead. See docs/restaurant.md.
#   deepshift compare RestaurantDataVets_All_2to5.csv --config configs/studies/restaurant-day.yaml
data:
  time: DMY
  value: 2to5
  country: US-LA
horizon: 1
test_start: 2019-04-22  # the last 221 rows
step: 1
workers: -1
targets: [actual, daily-diff, weekly-diff]
model:  # for every model that has these settings
  features: study
  relative: false  # robustly scaled sales, as the study had them
  validation_days: 175
  context: 14
  closures: false  # the models must learn closed holidays by themselves, as the study's did
  members: 2
  batch_size: 32
  lr: 0.01
  lr_decay: 0.88
  epochs: 20
  epoch_steps: 100
  patience: 4
  sweep_epochs: 5
models:  # the slowest first, so that the workers finish together
  - {name: tft, hidden: 16, heads: 2, embedding: 8}
  - {name: lstm, select: auto, loss: huber, hidden: 32, filters: 32, dropout: 0.4}
  - {name: gru-plus, select: auto, loss: huber, hidden: 32, dropout: 0.4}
  - {name: gru, select: auto, loss: huber, hidden: 32, dropout: 0.4}
  - {name: rnn, select: auto, loss: huber, hidden: [8, 4], dropout: 0.4}
  - {name: mlp, select: auto, loss: huber, hidden: 32}
  - {name: stacking, select: auto}
  - {name: extra-trees, select: auto}
  - {name: voting, select: auto}
  - {name: xgboost, select: auto}
  - {name: lightgbm, select: auto}
  - {name: gaussian-process, select: auto}
  - {name: svr, select: auto}
  - {name: nu-svr, select: auto}
  - {name: linear-svr, select: auto}
  - {name: k-neighbours, select: auto}
  - {name: decision-tree, select: auto}
  - {name: kernel-ridge, select: auto}
  - {name: bayesian-ridge, select: auto}
  - {name: elastic-net, select: auto}
  - {name: lasso, select: auto}
  - {name: ridge, select: auto}
  - {name: sgd, select: auto}
  - {name: linear, select: auto}
  # Not in the study: our own features, which compete with its for each family's best.
  - {label: gru-calendar, name: gru, target: actual, features: calendar, hidden: 32}
  - {label: mlp-recent, name: mlp, target: actual, features: recent, hidden: 64}
  - {label: lasso-recent, name: lasso, target: actual, features: recent, relative: true}
  # Baselines
  - yesterday
  - last-week
  - last-week-enhanced
study:
  shortlist: 8
  seeds: 5
  repeated: [classical, network]
  columns: [model, dataset, mae, smape, gmae]
  published:  # its table 3, and section 4.1
    - [stacking, actual, 220, 19.5, 142]
    - [tft-reduced, actual, 220, 19.6, 133]
    - [bayesian-ridge, actual, 221, 19.5, 144]
    - [linear, actual, 221, 19.5, 144]
    - [ridge, actual, 221, 19.5, 144]
    - [sgd, actual, 221, 19.5, 144]
    - [lstm, actual, 222, 19.6, 131]
    - [lasso, actual, 226, 20.1, 147]
    - [gru, actual, 227, 20.0, 144]
    - [extra-trees, actual, 231, 20.4, 128]
    - [last-week-enhanced, actual, 239, 21.5, 150]
    - [tft, actual, 244, 21.5, 159]
    - [kernel-ridge, daily-diff, 214, 19.6, 126]
    - [ridge, daily-diff, 216, 19.5, 144]
    - [bayesian-ridge, daily-diff, 217, 19.6, 146]
    - [linear, daily-diff, 219, 19.8, 137]
    - [lasso, daily-diff, 223, 20.1, 141]
    - [stacking, daily-diff, 223, 20.0, 148]
    - [xgboost, daily-diff, 241, 21.4, 152]
    - [voting, weekly-diff, 238, 21.3, 144]
    - [stacking, weekly-diff, 242, 21.5, 139]
    - [bayesian-ridge, weekly-diff, 245, 21.8, 142]
    - [kernel-ridge, weekly-diff, 245, 21.9, 144]
    - [linear, weekly-diff, 245, 21.7, 140]
    - [lasso, weekly-diff, 246, 21.8, 141]
    - [yesterday, actual, 403]
    - [last-week, actual, 278]
