title: Booklet designs and the precision of subgroup means
aims: >-
  How much precision of subgroup means does a rotated design give up for a wider item pool or a
  shorter test?
notes:
  - The persons are a simple random sample of 2,800 from Rutkowski's population. Each design has
    persons of its own, so the designs' Monte Carlo errors are independent.
  - A design's name says how many items each person gets, and of how many. 28 of 196 is the TIMSS
    2007 rotation of fourteen booklets, and 30 of 70 is Rutkowski's seven.
  - The item parameters are known, as they nearly are to one country in an international
    assessment. So a subgroup mean estimates the population's on a fixed scale, as its standard
    error supposes. What a wider pool costs in the calibration of its items is not measured.
  - Each design's items are drawn once. The Monte Carlo errors do not cover another draw.

seed: 1
replications: 2000
batch_size: 1000

population:
  use: booklets
  persons: 2800
  b: 0.25
  c: 0.135
  group_means: [-1.50, -1.00, -0.50, -0.25, 0.25, 0.50, 1.00, 1.50]
  within_sd: 1.15
  equal_groups: false
  known_items: true
model:
  calibration: {known: true}
analysis: {use: subgroups}

methods:
  conditioning: {use: dummy_coding}

factors:
  design:
    70_of_70: {population.design: {booklet1: [A, B, C, D, E, F, G]}}
    30_of_70: {population.design: seven_booklets}
    28_of_196: {population.design: timss2007, population.block_size: 7}
    12_of_28: {population.design: seven_booklets, population.block_size: 4}

report:
  labels: {bv1: BV 1, bv2: BV 2, bv3: BV 3}
  margins: {"mean[*]": 0.02, "difference[*]": 0.02}
