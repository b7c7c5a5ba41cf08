title: Every item method in Kadengye's conditions
aims: >-
  Compare the paper's methods with those that it describes but did not run, with scoring gaps as
  wrong, and with multilevel imputation. Does any imputation match direct likelihood on both the
  coefficients and the variances?
notes:
  - The prior of multilevel imputation (MLI) was chosen on these conditions with seed 1. This study
    takes seed 2, so that its data are new to that choice.
  - A method has more replications where it comes near a margin. One with fewer has the first of
    the same data sets, so its shifts from the complete data (CD) are paired too.
  - Complete cases (CC) fail wherever too few persons answered every item to fit the model.
  - The rounded and the single-draw forms are run for the two-way mean.

seed: 2
replications: 1000
batch_size: 1000
intervals: normal

population: {use: multilevel, persons: 120, schools: 20}
amputation: {use: mcar}
model:
  formula: score ~ gender + type + (1 | person) + (1 | school) + (1 | item)
analysis: {use: mixed_model, se: conditional}

methods:
  CD: {use: direct_likelihood, amputed: false}
  DL: {use: direct_likelihood}
  MLI: {use: multilevel}
  SRI: {use: simple_random, imputations: 1, replications: 100}
  ARI: {use: adjusted_random, replications: 100}
  IM: {use: item_mean, replications: 100}
  TW: {use: two_way, replications: 100}
  CIM: {use: corrected_item_mean}
  RI: {use: regression, interactions: ["gender:type"], replications: 100}
  CC: {use: complete_cases, replications: 100}
  WRONG: {use: score_wrong, replications: 100}
  PM: {use: person_mean, replications: 100}
  SRI-person: {use: simple_random, by: person, imputations: 1, replications: 100}
  RATIO: {use: ratio, replications: 300}
  FCS: {use: chained_equations, replications: 300}
  TW-rounded: {use: two_way, rounded: true, replications: 100}
  TW-single: {use: two_way, imputations: 1, replications: 100}

factors:
  # The paper's table 2. `clustering` comes first because CTB has a school variance of its own.
  clustering:
    none: {population.var_school: 0.0}
    schools: {population.var_school: 0.08}
  population:
    Dutch:
      population.intercept: 0.24
      population.gender: -0.14
      population.type: 0.50
      population.var_person: 0.45
      population.var_item: 1.24
    CTB:
      population.intercept: 0.82
      population.gender: -0.10
      population.type: -0.28
      population.var_person: 0.65
      population.var_item: 0.75
      population.var_school: 0.30
  items:
    25: {population.items: 25}
    50: {population.items: 50}
  missing_percent:
    15: {amputation.rate: 0.15, methods.CIM.replications: 100, methods.FCS.replications: 100}
    50: {amputation.rate: 0.50}
  mechanism:
    MCAR: {}
    # The paper's table 1: boys (0) miss 10 points more than the rate, girls (1) 10 points less.
    MAR:
      amputation.use: mar_levels
      amputation.covariate: gender
      amputation.shifts: {0: 0.10, 1: -0.10}

exclude:
  - {population: CTB, clustering: none}
  - {population: CTB, items: 25}
  - {population: CTB, mechanism: MCAR}
