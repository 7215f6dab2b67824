# The promotion study: deepshift classify WA_Marketing-Campaign.csv --config THIS_FILE
target: SalesInThousands
group: LocationID  # a store's four weeks are summed
edges: [170, 200]
classes: [Low, Average, High]
inputs: [MarketID, MarketSize, AgeOfStore, Promotion]
categorical: [MarketID, MarketSize, Promotion]
vary: Promotion

models: [wcnn-1, wcnn-2, wcnn-5, wcnn-auto, rprop, lm, naive-bayes, k-neighbours, svm, decision-tree, lightgbm]
candidates: [1, 1.5, 2, 3, 5]  # for wcnn-auto: the paper's bounds, and those between
hidden: 10
iterations: 100
folds: 10
repeats: 100

published:  # the paper's shares of wins
  f1: {wcnn-1: 0.28, wcnn-2: 0.52, wcnn-5: 0.42, rprop: 0.26, lm: 0.15}
  accuracy: {wcnn-1: 0.55, wcnn-2: 0.63, wcnn-5: 0.59, rprop: 0.35, lm: 0.20}
