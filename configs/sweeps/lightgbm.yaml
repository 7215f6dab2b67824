# LightGBM. Any parameter of LGBMRegressor is a model setting.
#   deepshift sweep sales.csv --config configs/sweeps/lightgbm.yaml --out runs/lightgbm-sweep
horizon: 7
model:
  name: lightgbm
sampler: tpe
trials: 40
search:
  model.learning_rate: {low: 0.02, high: 0.2, log: true}
  model.n_estimators: {low: 50, high: 400, log: true}
  model.num_leaves: {low: 4, high: 64, log: true}
  model.min_child_samples: {low: 5, high: 100, log: true}
  model.colsample_bytree: {low: 0.4, high: 1.0}
  model.reg_lambda: {low: 0.01, high: 30.0, log: true}
