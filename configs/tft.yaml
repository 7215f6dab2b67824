# The Temporal Fusion Transformer.
#   deepshift fit --config configs/tft.yaml --data.path sales.csv
# docs/networks.md lists the other settings.
horizon: 7
model:
  name: tft
  hidden: null  # a width; null suits it to the size of the data
  heads: 2
  embedding: 8
  dropout: 0.1
  members: 4  # trained together; the forecast is their mean
  target: anchor  # or usual, which serves faster; actual, daily-diff, weekly-diff
  loss: quantile  # or mae, mse, huber
  context: 14  # days of history in a window
  lr: 0.01
  epochs: 15  # at most; each member stops by itself
