title: Booklet designs and the precision of subgroup means
aims: >-
  How much precision of subgroup means does a rotated design give up for a wider item pool or a
  shorter test, and what do omitted responses add to that?
notes:
  - The persons are those of Rutkowski's population, 2,800 of them. A design's name says how many
    items each person gets, and of how many; 28_of_196 is the TIMSS 2007 rotation of fourteen
    booklets, and 30_of_70 is Rutkowski's seven.
  - In each condition 15% of the responses are omitted, at random or more often at low ability.
  - The items are always calibrated with omitted responses skipped. The plausible values skip them
    too, or score them wrong.
  - The slopes' prior has its mode near the generating slopes. The default one lies below them,
    which stretches the scale most where an item has few responses, and would blur the comparison.

seed: 1
replications: 100
batch_size: 100

population:
  use: booklets
  persons: 2800
  b: 0.25
  c: 0.135
  group_means: [-1.50, -1.00, -0.50, -0.25, 0.25, 0.50, 1.00, 1.50]
  within_sd: 1.15
amputation: {use: mcar, rate: 0.15}
model:
  calibration: {model: 3pl, slope_prior: [1.1, 0.5]}
analysis: {use: subgroups}

methods:
  full: {use: dummy_coding, amputed: false}
  skipped: {use: dummy_coding}
  wrong: {use: dummy_coding, omitted: wrong}

factors:
  design:
    70_of_70: {population.design: {booklet1: [A, B, C, D, E, F, G]}}
    30_of_70: {population.design: seven_booklets}
    28_of_196: {population.design: timss2007, population.block_size: 7}
    12_of_28: {population.design: seven_booklets, population.block_size: 4}
  omission:
    random: {}
    ability: {amputation.use: mnar_ability}
