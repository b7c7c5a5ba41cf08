title: Missing background values, and four ways to condition on them
aims: >-
  Does drawing the missing background values together with ability remove the shift of subgroup
  means that Rutkowski found? And does it hold with half of the values missing, with several
  incomplete variables, and when values are not missing at random?
notes:
  - The population and the kind of items are those of the reproduction of Rutkowski. The mechanisms
    BV 1, BV 2 and BV 3 at 10, 15 and 20% are her nine conditions.
  - Unlike there, the item parameters are known, and the persons are a simple random sample. So a
    subgroup mean estimates the population's on a fixed scale, as its standard error supposes.
  - Under “several”, half of each of the three variables is missing, BV 1 completely at
    random and the others more often where BV 1 is seen to be low. Under MCAR, “ability” and
    “own value” only BV 2 is missing; by chance, more often at low ability, or more often where BV 2
    itself is low.
  - Dummy coding and deletion form subgroups of the persons whose value is known. The other two
    methods form them of all persons, from the drawn values.
  - A shift is the paired difference from the full data, in SDs of ability.

seed: 1
replications: 2000  # for the coverage of the complete data; the shifts need far fewer
batch_size: 1000

population:
  use: booklets
  persons: 8000
  design: seven_booklets
  a: [0.97, 0.985, 0.88, 1.165, 1.135, 1.045, 1.00]
  b: [0.145, 0.505, -0.125, 0.01, 0.82, 0.025, 0.49]
  c: [0.115, 0.175, 0.115, 0.16, 0.16, 0.115, 0.10]
  group_means: [-1.50, -1.00, -0.50, -0.25, 0.25, 0.50, 1.00, 1.50]
  within_sd: 1.15
  equal_groups: false
  known_items: true
amputation: {use: mar_within}
model:
  calibration: {known: true}
analysis: {use: subgroups}

methods:
  full: {use: dummy_coding, amputed: false}
  dummy: {use: dummy_coding, replications: 100}
  deletion: {use: background_deletion, replications: 100}
  imputation: {use: background_imputation, replications: 100}
  joint: {use: joint_conditioning, replications: 100}

factors:
  missing_percent:
    10: {amputation.rate: 0.10}
    15: {amputation.rate: 0.15}
    20: {amputation.rate: 0.20}
    50: {amputation.rate: 0.50}
  mechanism:
    bv1: {amputation.variable: bv1, amputation.covariate: bv2, amputation.level: low}
    bv2: {amputation.variable: bv2, amputation.covariate: bv1, amputation.level: low}
    bv3: {amputation.variable: bv3, amputation.covariate: bv2, amputation.level: high}
    MCAR: {amputation.use: mcar, amputation.variable: bv2}
    ability: {amputation.use: mnar_ability, amputation.variable: bv2}
    own_value: {amputation.use: mnar, amputation.variable: bv2, amputation.strength: 0.5}
    several:
      amputation:
        - {use: mcar, variable: bv1, rate: 0.50}
        - {use: mar, variable: bv2, covariate: bv1, level: low, strength: 2, rate: 0.50}
        - {use: mar, variable: bv3, covariate: bv1, level: low, strength: 2, rate: 0.50}
exclude:
  - {mechanism: [bv1, bv2, bv3], missing_percent: 50}
  - {mechanism: [MCAR, ability, own_value, several], missing_percent: [10, 15, 20]}

report:
  labels: {bv1: BV 1, bv2: BV 2, bv3: BV 3}
  margins: {"mean[*]": 0.02, "difference[*]": 0.02}
