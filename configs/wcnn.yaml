# A weight-constrained network of logistic units, trained by L-BFGS-B.
#   deepshift fit --config configs/wcnn.yaml --data.path sales.csv
# docs/promotion.md describes it.
horizon: 7
model:
  name: wcnn
  hidden: 10  # or a list, such as [16, 8], for more layers
  bound: auto  # or a number that no weight may exceed
  members: 4  # trained together; the forecast is their mean
  context: 28  # days of history in a window
  epoch_steps: 10  # passes over all windows between validations
  epochs: 15  # at most; each member stops by itself
