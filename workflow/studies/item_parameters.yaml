title: Item parameters of the 3PL when some items have gaps
aims: >-
  Four items of a multiple-choice test have gaps. How well are their slopes, difficulties and
  lower asymptotes recovered when the gaps are skipped, scored wrong, scored as a fraction, or imputed?
notes:
  - The design is of the kind that Finch (2008) used. Its values are our own, and it reproduces no
    published number.
  - The gaps fall on items 1 to 4, which run from easy to hard. A rate is a share of their responses.
  - Under “rest score”, the log-odds of a gap fall by 1 for each SD of the score on the other 16 items,
    which is missing at random. Under “answer”, a wrong answer has e times the odds of going missing
    that a right one has, which is not.
  - The fraction is 0.2, the chance of a guess among five options. It gives no standard errors.
  - Each imputer makes five data sets. The items are calibrated on each, and pooled by Rubin's rules.
  - Every calibration has the usual priors of the 3PL, so even the complete data leave some bias. A
    shift is what the gaps and the method add to it.
  - The margins are about half the standard error that one item has with complete data.

seed: 1
replications: 400
batch_size: 400

population:
  use: irt
  persons: 1000
  items: 20
  a: [1.5, 1.2, 1.8, 1.5, 0.9, 1.3, 1.7, 2.1, 1.1, 1.5, 1.9, 1.4, 1.0, 1.6, 2.0, 1.2, 1.8, 1.4, 1.1, 1.7]
  b: [-1.0, -0.3, 0.3, 1.0, -1.8, -1.4, -1.1, -0.8, -0.6, -0.4, -0.2, -0.1, 0.1, 0.2, 0.4, 0.6, 0.8, 1.1, 1.4, 1.8]
  c: [0.2, 0.2, 0.2, 0.2, 0.15, 0.2, 0.25, 0.2, 0.15, 0.25, 0.2, 0.15, 0.25, 0.2, 0.15, 0.25, 0.2, 0.15, 0.25, 0.2]
amputation: {use: mar_rest, items: "1:4"}
analysis: {use: irt_model, model: 3pl}
item_sets:
  items with gaps: "1:4"

methods:
  Complete: {use: direct_likelihood, amputed: false}
  Skipped: {use: direct_likelihood}
  Wrong: {use: score_wrong}
  Fraction: {analysis: {fraction: 0.2}}
  Two-way: {use: two_way, replications: 150}
  Response function: {use: response_function, replications: 150}
  Chained: {use: chained_equations, replications: 150}
  Item response: {use: item_response, replications: 100}

factors:
  mechanism:
    rest score: {}
    answer: {amputation.use: mnar}
  missing_percent:
    10: {amputation.rate: 0.10}
    30: {amputation.rate: 0.30}

report:
  labels: {a: slope, b: difficulty, c: lower asymptote}
  margins: {"a[items with gaps]": 0.10, "b[items with gaps]": 0.05, "c[items with gaps]": 0.02}
  tables:
    recovery:
      title: Bias and RMSE of the four items with gaps, at 30% missing
      parameters: ["*[items with gaps]"]
      measures: [bias, rmse]
      only: {missing_percent: 30}
      rows: [mechanism, method]
      columns: [parameter, measure]
      errors: false
