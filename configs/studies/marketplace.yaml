# The marketplace study's protocol, on any file. See docs/demand.md.
#   deepshift demand --config configs/studies/marketplace.yaml --config configs/demand/olist.yaml
#   deepshift demand FILE --config configs/studies/marketplace.yaml
protocol: paper
level2: elastic-net  # over the pairs and triples; table 1 tries all four
subsets: 20
folds: 10
below: null  # the paper keeps demand below 20, which would empty a file of supermarket volumes
