title: Omitted and not-reached items that go with ability
aims: >-
  Weaker persons omit more and reach fewer items. What do skipping the gaps, scoring them wrong,
  conditioning on their rates and modelling the propensity to answer do to items, persons and
  group means?
notes:
  - The design is of the kind that Rose, von Davier and Xu (2010) used. Its values are our own, and it
    reproduces no published number.
  - Two equal groups, half an SD apart, take 24 items of the 2PL. Each group has its own mean and
    variance in every fit, and all values are in SDs of ability.
  - A fifth of the responses are omitted, hard items more often, and 8% are not reached. The propensity
    to answer and the speed both have the condition's correlation with ability.
  - In the last two conditions the correlation is 0.4, and half of the omissions have another cause.
    Under “reluctant group” they all fall in the weaker group, at random. Under “unknown answers” a wrong
    answer has 7.4 times the odds of being omitted that a right one has, which no method here assumes.
  - The propensity model has the form that made the omissions. It takes the number not reached as a
    covariate, which only approximates how speed goes with ability.
  - Persons are scored by their posterior means, against true abilities that no method sees. Their mean
    is 0 in every fit, so the methods differ in RMSE and not in bias.
  - The margins for items are those of the study of item parameters. A group's statistics have 0.02, which
    is 2 points on a scale with an SD of 100.

seed: 1
replications: 400
batch_size: 200

population: {use: irt, persons: 2000, items: 24, sd_b: 0.8, group_means: [0, 0.5]}
amputation:
  - {use: not_reached, rate: 0.08}
  - {use: propensity, rate: 0.20, spread: 1.5, difficulty: 0.5}
  - null
analysis: {use: irt_model, model: 2pl, group: group}

methods:
  Complete: {use: direct_likelihood, amputed: false}
  Skipped: {use: direct_likelihood}
  Wrong: {use: score_wrong}
  Omitted wrong: {use: score_wrong, not_reached: false}
  Rates: {analysis: {rates: true}}
  Propensity: {analysis: {propensity: true}}

factors:
  gaps:
    correlation 0: {}
    correlation 0.4: {amputation.0.correlation: 0.4, amputation.1.correlation: 0.4}
    correlation 0.8: {amputation.0.correlation: 0.8, amputation.1.correlation: 0.8}
    reluctant group:
      amputation.0.correlation: 0.4
      amputation.1.correlation: 0.4
      amputation.1.rate: 0.10
      amputation.2: {use: mar_within, rate: 0.10, covariate: group, level: 1}
    unknown answers:
      amputation.0.correlation: 0.4
      amputation.1.correlation: 0.4
      amputation.1.rate: 0.10
      amputation.2: {use: mnar, rate: 0.10, strength: 2}

report:
  labels: {a: slope, b: difficulty}
  margins: {"a[all items]": 0.10, "b[all items]": 0.05, "difference[*]": 0.02, "sd[*]": 0.02}
  tables:
    recovery:
      title: Recovery of the difficulties, the persons and the difference between the groups
      parameters: ["b[all items]", ability, "difference[*]"]
      measures: [bias, rmse]
      rows: [gaps, method]
      columns: [parameter, measure]
      errors: false
