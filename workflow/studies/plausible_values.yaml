title: Plausible values and their summaries, on samples of schools
aims: >-
  Do the default plausible values, summarised over the sampling design, give unbiased answers to the
  usual questions of a national report, with intervals that cover? And what do narrower models lose?
notes:
  - The default conditions on everything, which is all variables, the schools, groups' own spreads,
    interactions and the rates of gaps. The model “variables” has the main effects of the student
    variables alone, and “none” has no background.
  - Weak schools are oversampled, and the weights undo that. Weaker students omit more, reach fewer
    items, and more often lack ses. A fifth of the pretest scores are missing at random.
  - The items are known, as in a later cycle of an assessment, or are calibrated on each sample. A
    calibration sets the sample's own mean to 0 and its SD to 1, so means and SDs are judged only
    with known items.
  - Where a small sample sets no limit on a slope, the replication counts as failed. The command would
    give the slopes a prior there.
  - All values are in SDs of ability.

seed: 1
replications: 500
batch_size: 100

population: {use: schools}
amputation:
  - {use: mnar_ability, rate: 0.10, strength: 0.8}
  - {use: not_reached, rate: 0.04, correlation: 0.3}
  - {use: mnar_ability, variable: ses, rate: 0.20, strength: 0.5}
  - {use: mcar, variable: pretest, rate: 0.20}
model:
  calibration: {model: 2pl}
analysis:
  use: summary
  by: region
  formula: ability ~ ses + region * sex
  correlate: pretest
  icc: school

methods:
  default: {use: full_conditioning}
  variables: {use: joint_conditioning, variables: [region, sex, ses, pretest], replications: 100}
  none: {use: dummy_coding, variables: [], replications: 100}

factors:
  students:
    300: {population.schools: 20, population.students: 15}
    1500: {population.schools: 75, population.students: 20}
    8000: {population.schools: 320, population.students: 25}
  items:
    calibrated: {}
    known: {population.known_items: true, model.calibration.known: true}

report:
  labels: {(Intercept): intercept, ses: SES, regionsouth: south, sexgirl: girl}
  margins: {"*": 0.02}
  tables:
    default:
      title: Bias and coverage of the default
      methods: [default]
      measures: [bias, coverage]
      rows: [items, parameter]
      columns: [students, measure]
    models:
      title: The three models, with 8,000 students and known items
      measures: [bias, coverage]
      only: {students: 8000, items: known}
      rows: [parameter]
      columns: [method, measure]
