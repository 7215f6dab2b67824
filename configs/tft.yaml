# The Temporal Fusion Transformer.
#   deepshift fit --config configs/tft.yaml --data.path sales.csv
# docs/networks.md lists the other settings.
horizon: 7
model:
  name: tft
  hidden: 32
  heads: 2
  embedding: 8
  dropout: 0.1
  members: 4  # trained together; the forecast is their mean
  target: actual  # or daily-diff, weekly-diff, anchor
  loss: quantile  # or mae, mse, huber
  context: 28  # days of history in a window
  lr: 0.005
  epochs: 30  # at most; each member stops by itself
