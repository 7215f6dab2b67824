# The restaurant study's search for its TFT: the settings that pytorch-forecasting's
# optimize_hyperparameters varies. The study ran 200 trials: add --trials 200.
#   deepshift sweep sales.csv --config configs/sweeps/tft.yaml --out runs/tft-sweep
horizon: 7
model:
  name: tft
  members: 1
  target: actual
  context: 14
  lr_decay: 0.93
  epochs: 20
  epoch_steps: 100
  patience: 4
sampler: tpe
trials: 32
search:
  model.hidden: {low: 8, high: 128, log: true}
  model.embedding: {low: 8, high: 128, log: true}
  model.heads: {low: 1, high: 4}
  model.clip: {low: 0.01, high: 100.0, log: true}
  model.dropout: {low: 0.1, high: 0.3}
  model.lr: {low: 0.0003, high: 0.03, log: true}
