# Which recurrent network, and how large.
#   deepshift sweep sales.csv --config configs/sweeps/recurrent.yaml --out runs/recurrent-sweep
horizon: 7
model:
  members: 2
sampler: tpe
trials: 48
search:
  model.name: [rnn, lstm, gru, gru-plus]
  model.hidden: {low: 8, high: 64, log: true}
  model.layers: {low: 1, high: 2}
  model.context: [14, 28]
  model.dropout: {low: 0.0, high: 0.4}
  model.lr: {low: 0.001, high: 0.03, log: true}
  model.weight_decay: {low: 0.001, high: 0.3, log: true}
