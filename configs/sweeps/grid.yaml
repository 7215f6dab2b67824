# Every model on each of the study's three datasets, a day and a week ahead.
# best.yaml is the best for a week, and best-2.yaml for a day.
#   deepshift sweep sales.csv --config configs/sweeps/grid.yaml --out runs/grid
horizon: 7
model:  # for the models that have these settings
  members: 2
  context: 14
  epochs: 20
sampler: grid
search:
  model.name: [ridge, kernel-ridge, lightgbm, mlp, rnn, lstm, gru, gru-plus, tft]
  model.target: [actual, daily-diff, weekly-diff]
  horizon: [1, 7]
