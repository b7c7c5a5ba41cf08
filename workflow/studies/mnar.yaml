title: Scores that are missing not at random
aims: >-
  Every method but scoring wrong assumes that a gap says nothing about the score in it. Where does
  direct likelihood fail when that is untrue, and does any other method do better?
notes:
  - The population is Kadengye's with 50 items and school clustering.
  - Under “score”, a wrong answer has e times the odds of going missing that a right one has.
  - Under “ability”, the log-odds of a gap fall by 1 for each SD of ability.
  - Under “not reached”, slow persons lose the end of the test, and speed correlates .5 with ability.

seed: 1
replications: 300
batch_size: 300
intervals: normal

population: {use: multilevel, persons: 120, schools: 20, items: 50}
amputation: {use: mnar}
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
  CIM: {use: corrected_item_mean, replications: 100}
  RI: {use: regression, interactions: ["gender:type"], replications: 100}
  WRONG: {use: score_wrong, replications: 100}
  PM: {use: person_mean, replications: 100}
  SRI-person: {use: simple_random, by: person, imputations: 1, replications: 100}
  RATIO: {use: ratio, replications: 100}
  FCS: {use: chained_equations, replications: 100}

factors:
  mechanism:
    score: {amputation: {use: mnar, strength: 1.0}}
    ability: {amputation: {use: mnar_ability, strength: 1.0}}
    not_reached: {amputation: {use: not_reached, spread: 0.3, correlation: 0.5}}
  missing_percent:
    15: {amputation.rate: 0.15}
    50: {amputation.rate: 0.50}
