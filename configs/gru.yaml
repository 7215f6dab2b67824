# A GRU.
#   deepshift fit --config configs/gru.yaml --data.path sales.csv
# docs/networks.md lists the other settings.
horizon: 7
model:
  name: gru
  hidden: 32
  layers: 2
  dropout: 0.1
  members: 4  # trained together; the forecast is their mean
  target: actual  # or daily-diff, weekly-diff, anchor
  loss: quantile  # or mae, mse, huber
  context: 28  # days of history in a window
  lr: 0.005
  epochs: 30  # at most; each member stops by itself
