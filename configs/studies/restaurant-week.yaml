# The restaurant study, a week ahead. See docs/restaurant.md.
#   deepshift compare RestaurantDataVets_All_2to5.csv --config configs/studies/restaurant-week.yaml
data:
  time: DMY
  value: 2to5
  country: US-LA
horizon: 7
test_start: 2019-04-19  # the last 224 rows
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
  # Not in the study: our own features, which compete with its for the best TFT.
  - {label: tft-calendar, name: tft, target: actual, features: calendar, hidden: 16}
  # Baselines
  - yesterday
  - last-week
  - last-week-enhanced
study:
  shortlist: 8
  seeds: 5
  repeated: [tft]
  columns: [model, dataset, mae_weekday_mean, mae_weekday_spread, mae_best_weekday, best_weekday, smape, gmae]
  published:  # its table 4, whose sMAPE on differenced data is not in sales units
    - [tft-reduced, actual, 222, 3.363, 215, Friday, 20.2, 123]
    - [gru, actual, 233, 13.477, 218, Sunday, 19.5, 116]
    - [lstm, actual, 228, 5.339, 222, Thursday, 19.7, 134]
    - [last-week-enhanced, actual, 232, 2.437, 230, Tuesday, 20.3, 139]
    - [gru-plus, actual, 246, 14.612, 233, Wednesday, 20.4, 136]
    - [extra-trees, actual, 240, 4.085, 235, Wednesday, 20.6, 145]
    - [stacking, actual, 243, 4.634, 237, Tuesday, 20.8, 146]
    - [voting, actual, 246, 8.256, 237, Friday, 20.9, 140]
    - [kernel-ridge, actual, 244, 4.229, 239, Wednesday, 21.3, 143]
    - [sgd, actual, 249, 7.712, 240, Tuesday, 21.4, 140]
    - [bayesian-ridge, actual, 248, 3.408, 242, Wednesday, 21.6, 145]
    - [lasso, actual, 248, 2.979, 243, Thursday, 21.8, 147]
    - [tft, actual, 268, 1.131, 267, Wednesday, 23.9, 153]
    - [lasso, daily-diff, 287, 6.53, 280, Sunday, 101.6, 162]
    - [lasso, weekly-diff, 256, 3.156, 253, Sunday, 128.4, 137]
    - [ridge, weekly-diff, 261, 3.403, 256, Sunday, 127.4, 144]
    - [kernel-ridge, weekly-diff, 262, 3.436, 257, Sunday, 127.4, 146]
    - [elastic-net, weekly-diff, 259, 1.495, 257, Sunday, 132.7, 153]
    - [sgd, weekly-diff, 261, 2.978, 257, Monday, 128.0, 148]
    - [linear-svr, weekly-diff, 260, 1.939, 258, Sunday, 140.5, 149]
    - [bayesian-ridge, weekly-diff, 260, 1.21, 259, Sunday, 130.4, 151]
    - [stacking, weekly-diff, 264, 2.694, 260, Monday, 128.1, 151]
    - [tft, weekly-diff, 278, 9.849, 263, Tuesday, 137.1, 147]
    - [rnn, weekly-diff, 278, 2.95, 273, Sunday, 172.2, 162]
    - [gru, weekly-diff, 279, 4.318, 273, Sunday, 167.4, 154]
