# yaml-language-server: $schema=study.schema.json
#
# Run it:             itemgaps run study.yaml --out .
# Cost it first:      itemgaps run study.yaml --out . --dry-run
# What is built in:   itemgaps list

title: My study
aims: Does drawing from a shrunken item mean recover an explanatory item response model?

seed: 1
replications: 200  # raise it later: finished batches are kept
batch_size: 200    # replications in one job; it changes no result

# Each step names a function with `use`. Its other keys are that function's options.
population: {use: multilevel, persons: 120, schools: 20, items: 25}
amputation: {use: mcar}
model:
  formula: score ~ gender + type + (1 | person) + (1 | school) + (1 | item)
analysis: {use: mixed_model}

# The labels on the left are yours, and the report shows them.
methods:
  complete: {use: direct_likelihood, amputed: false}  # the benchmark, without gaps
  likelihood: {use: direct_likelihood}
  mine: {use: "my_method:shrunken_item_mean", imputations: 5}  # from my_method.py

# Every combination of the factors' levels is a condition. Any setting above can be a factor.
factors:
  amputation.rate: [0.15, 0.5]
  mechanism:  # a named level sets any number of settings
    MCAR: {}
    MAR: {amputation.use: mar, amputation.covariate: gender}

# Tables and figures of your own design. An edit here recomputes nothing.
# report:
#   tables:
#     main: {parameters: [gender, type], measures: [relative_bias, coverage], columns: [parameter, measure]}
#   figures:
#     by_rate: {measure: bias, parameters: [gender], axis: amputation.rate, panels: [mechanism]}
