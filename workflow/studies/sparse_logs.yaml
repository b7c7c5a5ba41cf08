title: Sparse e-learning logs with chapters
aims: >-
  In an e-learning environment each person attempts a few items from a few chapters. Which methods
  still recover the model when 90% or 95% of the scores are missing?
notes:
  - 200 persons in 20 schools of unequal size choose among 100 items in 10 chapters. Persons differ
    in activity and in the chapters that they like, and items in popularity. Some persons attempt
    nothing.
  - Under “by ability”, activity correlates .5 with ability, so the gaps are not at random.

seed: 1
replications: 3000
batch_size: 1000
intervals: t

population:
  use: multilevel
  persons: 200
  schools: 20
  school_size_spread: 0.6
  items: 100
  chapters: 10
  var_item: 0.94
  var_chapter: 0.30
amputation: {use: browsing, chapter: chapter}
model:
  formula: score ~ gender + type + (1 | person) + (1 | school) + (1 | item) + (1 | chapter)
analysis: {use: mixed_model, se: conditional}

methods:
  CD: {use: direct_likelihood, amputed: false}
  DL: {use: direct_likelihood, replications: 1000}
  MLI: {use: multilevel, replications: 500}
  IM: {use: item_mean, replications: 100}
  TW: {use: two_way, replications: 100}
  CIM: {use: corrected_item_mean, replications: 100}
  RI: {use: regression, interactions: ["gender:type"], replications: 100}
  WRONG: {use: score_wrong, replications: 100}

factors:
  missing_percent:
    90: {amputation.rate: 0.90}
    # Here MLI's shift of the school variance lies near its margin.
    95: {amputation.rate: 0.95, methods.MLI.replications: 3000}
  activity:
    unrelated: {amputation.correlation: 0.0}
    by_ability: {amputation.correlation: 0.5, methods.MLI.replications: 200}
