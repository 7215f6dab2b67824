# A plain recurrent network.
#   deepshift fit --config configs/rnn.yaml --data.path sales.csv
# docs/networks.md lists the other settings.
horizon: 7
model:
  name: rnn
  hidden: null  # a width; null suits it to the size of the data
  layers: 2
  dropout: 0.1
  members: 4  # trained together; the forecast is their mean
  target: usual  # or anchor, actual, daily-diff, weekly-diff
  loss: quantile  # or mae, mse, huber
  context: 28  # days of history in a window
  lr: 0.01
  epochs: 15  # at most; each member stops by itself
