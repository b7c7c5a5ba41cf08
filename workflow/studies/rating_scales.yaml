title: Alpha, H and totals of rating scales with gaps
aims: >-
  A questionnaire has ratings from 0 to 4, and some are missing. Which way of handling the gaps
  keeps Cronbach's alpha, Mokken's H and the scales' totals as they would have been?
notes:
  - The design is of the kind that Sijtsma and van der Ark (2003) used. Its values are our own, and it
    reproduces no published number.
  - Ten graded items form one scale, or two scales of five whose traits correlate 0.3. The true values
    are those of an infinite sample.
  - Under “low ratings”, the log-odds of a gap fall by 0.5 for each point of the lost rating.
  - Deletion analyses each scale on the persons who have all of its items. Each imputer makes five data
    sets and knows the scales, but for the rounded person mean, which makes one.
  - A person's total is scored against the total of the complete data.
  - Alpha and H are reported with two decimals, so their margin is 0.01. That of a total is 0.02 for each
    of its items.

seed: 1
replications: 400
batch_size: 400

population:
  use: irt
  persons: 500
  a: [1.2, 1.8, 1.6, 2.0, 1.4, 1.4, 2.0, 1.6, 1.2, 1.8]
  b: [-0.8, -0.4, 0.0, 0.4, 0.8, -0.8, -0.4, 0.0, 0.4, 0.8]
  thresholds: [-1.5, -0.5, 0.5, 1.5]
  correlation: 0.3
amputation: {use: mcar}
analysis: {use: scales}

methods:
  Complete: {use: direct_likelihood, amputed: false}
  Deletion: {use: direct_likelihood}
  Item mean: {use: item_mean, replications: 150}
  Person mean: {use: person_mean, rounded: true, replications: 150}
  Two-way: {use: two_way, replications: 150}
  Two-way with error: {use: two_way_error, replications: 150}
  Response function: {use: response_function}
  Chained: {use: chained_equations, replications: 150}
  Item response: {use: item_response, replications: 100}

factors:
  questionnaire:
    one scale: {population.scales: 1, population.items: 10}
    two scales: {population.scales: 2, population.items: 5}
  mechanism:
    MCAR: {}
    low ratings: {amputation.use: mnar, amputation.strength: 0.5}
  missing_percent:
    5: {amputation.rate: 0.05}
    15: {amputation.rate: 0.15}

report:
  labels: {score: ten items, A: first five, B: second five}
  margins: {"alpha[*]": 0.01, "H[*]": 0.01, "mean[*]": 0.02}
  tables:
    recovery:
      title: Bias in a scale of ten items, at 15% missing
      parameters: ["alpha[score]", "H[score]", "total[score]"]
      measures: [bias]
      only: {questionnaire: one scale, missing_percent: 15}
      rows: [mechanism, method]
      columns: [parameter]
    two_scales:
      title: Bias in two scales of five items, at 15% missing
      parameters: ["alpha[A]", "H[A]", "total[A]", "correlation[*]"]
      measures: [bias]
      only: {questionnaire: two scales, missing_percent: 15}
      rows: [mechanism, method]
      columns: [parameter]
    persons:
      title: The persons' totals of ten items, at 15% missing
      parameters: ["person_total[score]"]
      measures: [bias, rmse, scored]
      only: {questionnaire: one scale, missing_percent: 15}
      rows: [mechanism, method]
  figures:
    bias:
      title: Bias in a scale of ten items, at 15% missing
      parameters: ["alpha[score]", "H[score]", "total[score]"]
      only: {questionnaire: one scale, missing_percent: 15}
      panels: [mechanism, parameter]
    coverage:
      title: Coverage of the 95% intervals in that scale
      measure: coverage
      parameters: ["alpha[score]", "H[score]", "total[score]"]
      only: {questionnaire: one scale, missing_percent: 15}
      panels: [mechanism, parameter]
    two_scales:
      title: Bias in two scales of five items, at 15% missing
      parameters: ["alpha[B]", "H[B]", "correlation[*]"]
      only: {questionnaire: two scales, missing_percent: 15}
      panels: [mechanism, parameter]
