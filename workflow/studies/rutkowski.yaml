title: Missing background data and subgroup estimates from plausible values
aims: >-
  Reproduce the simulation of Rutkowski: how do subgroup means and differences change when a
  background variable is missing at random and enters the conditioning model with a dummy code?
notes:
  - The paper does not name its 70 items. They are drawn once, centred exactly on 21 block means
    that were fitted to its table 3.
  - Each replication calibrates the 3PL once, by marginal maximum likelihood with a standard normal
    population. All ten conditions share that calibration and the complete data.
  - A rate is a share of the whole sample, so a person in the triggering half is masked with twice
    that probability.
  - The latent regression holds the three main effects and the dummy for a missing value.
  - For bias and coverage the estimand is (subgroup mean - population mean) / population SD. A shift
    is the paired difference from the full data.
  - The standard errors are the paper's, those of a simple random sample on a fixed scale. Here the
    groups' sizes are fixed and each calibration centres its own sample, so the estimates vary
    about half as much, and the full data's intervals nearly always cover. No claim rests on them.

constants:
  sigma:
    value: &sigma 1.15
    fitted: >-
      The paper does not state the SD of ability within a group. This one makes the total SD 1.488,
      which turns the true BV 1 gap of 1.625 into the printed 1.09.
  origin:
    value: -0.124
    fitted: >-
      The paper does not state the origin of its scale. This is the grand mean of its tables, added
      to the means of Tables 7 to 9 only. SDs, differences and shifts do not depend on it.

seed: 1
replications: 500
batch_size: 250
intervals: normal

population:
  use: booklets
  persons: 8000
  design: seven_booklets
  block_size: 10
  # The means of blocks A to G, and the SDs within a block.
  a: [0.97, 0.985, 0.88, 1.165, 1.135, 1.045, 1.00]
  b: [0.145, 0.505, -0.125, 0.01, 0.82, 0.025, 0.49]
  c: [0.115, 0.175, 0.115, 0.16, 0.16, 0.115, 0.10]
  sd_a: 0.34
  sd_b: 0.62
  sd_c: 0.06
  scaling: 1.7
  # The paper's table 4, from low-low-low to high-high-high.
  group_means: [-1.50, -1.00, -0.50, -0.25, 0.25, 0.50, 1.00, 1.50]
  within_sd: *sigma
amputation: {use: mar_within}
model:
  calibration: {model: 3pl, nodes: 61, limit: 6, slope_prior: [0.5, 0.5], guessing_prior: [-1.4, 0.5]}
analysis: {use: subgroups}

methods:
  full: {use: dummy_coding, amputed: false}
  dummy: {use: dummy_coding}

factors:
  # The paper's table 6. A level is named after the variable that goes missing.
  mechanism:
    bv1: {amputation.variable: bv1, amputation.covariate: bv2, amputation.level: low}
    bv2: {amputation.variable: bv2, amputation.covariate: bv1, amputation.level: low}
    bv3: {amputation.variable: bv3, amputation.covariate: bv2, amputation.level: high}
  missing_percent:
    10: {amputation.rate: 0.10}
    15: {amputation.rate: 0.15}
    20: {amputation.rate: 0.20}

report:
  labels: {bv1: BV 1, bv2: BV 2, bv3: BV 3}
  margins: {"mean[*]": 0.02, "difference[*]": 0.02}
