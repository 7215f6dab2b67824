# A GRU after a causal convolution.
#   deepshift fit --config configs/gru-plus.yaml --data.path sales.csv
# docs/networks.md lists the other settings.
horizon: 7
model:
  name: gru-plus
  filters: 32
  kernel: 5
  hidden: null  # a width; null suits it to the size of the data
  layers: 2
  dropout: 0.1
  members: 4  # trained together; the forecast is their mean
  target: usual  # or anchor, actual, daily-diff, weekly-diff
  loss: quantile  # or mae, mse, huber
  context: 28  # days of history in a window
  lr: 0.01
  epochs: 15  # at most; each member stops by itself
