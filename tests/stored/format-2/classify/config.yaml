data:
  path: null
  decimal: null
  sheet: null
  encoding: null
target: sales
edges:
- 188.9
- 198.8
classes:
- Low
- Average
- High
group: none
summed: false
inputs:
- market
- promotion
- age
ignore: null
categorical:
- market
- promotion
vary: promotion
models:
- wcnn-2
keep: best
folds: 3
repeats: 1
seed: 0
hidden:
- 10
iterations: 100
candidates:
- 0.5
- 1.0
- 1.5
- 2.0
- 3.0
- 5.0
- 10.0
published: null
