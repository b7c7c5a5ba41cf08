title: Simple imputation against direct likelihood in multilevel test data
aims: >-
  Reproduce the simulation of Kadengye, Cools, Ceulemans and Van den Noortgate: how well do direct
  likelihood and six imputation methods recover an explanatory item response model when 15% or 50%
  of the scores are missing?
notes:
  - There are 20 schools of 6 persons. Gender and item type are drawn afresh in each replication,
    and the missingness conditions share their complete data.
  - The model is fitted by Laplace maximum likelihood, with a school term also where the true school
    variance is 0.
  - Standard errors are conditional on the variance estimates, as lme4 gave them in 2010. Intervals
    are the estimate plus or minus 1.96 standard errors.
  - Coefficients are pooled over five imputations by Rubin's rules, and variances by their mean.
  - The paper's "MSE" of a coefficient is its squared bias plus its squared mean standard error. For
    a variance, bias is that of the median, and "MSE" adds the variance of the estimates.
  - SRI is a single imputation. ARI shifts one donor draw, and draws all five imputations from it.
  - IM, TW and CIM draw five times from the mean, clipped to [0, 1]. A person or item without
    answers has the overall mean.
  - RI is one logistic regression on item and school indicators, gender and gender by type, with a
    ridge of .05. Its coefficients are drawn anew for each imputation.

seed: 1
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
  SRI: {use: simple_random, imputations: 1}
  ARI: {use: adjusted_random, imputations: 5}
  IM: {use: item_mean, imputations: 5}
  TW: {use: two_way, imputations: 5}
  CIM: {use: corrected_item_mean, imputations: 5}
  RI: {use: regression, imputations: 5, interactions: ["gender:type"], ridge: 0.05}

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
    15: {amputation.rate: 0.15}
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
