title: A short study that passes through every kind of cluster job
seed: 1
replications: 4
batch_size: 2

population: {use: multilevel, persons: 60, schools: 6, items: 10}
amputation: {use: mcar}
model:
  formula: score ~ gender + type + (1 | person) + (1 | school) + (1 | item)
analysis: {use: mixed_model, se: conditional}

methods:
  CD: {use: direct_likelihood, amputed: false}
  TW: {use: two_way, imputations: 2}

factors:
  amputation.rate: [0.2]
