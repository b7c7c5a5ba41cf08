# snakemake --profile workflow/profiles/slurm \
#     --default-resources slurm_account=ACCOUNT slurm_partition=PARTITION

executor: slurm
slurm-init-seconds-before-status-checks: 10
jobs: 50
retries: 2        # a rule doubles its memory and time with each attempt
latency-wait: 60  # seconds that a shared disk may take to show a new file

# Jobs take seconds, so one submission holds many of them and runs `cores` at a time.
cores: 4
groups:
  generate: data
  ampute: data
  calibrate: data
  analyse: analyse
  pool: pool
  aggregate: report
  compare: report
  study_page: report
  own_page: report
  front_page: report
group-components:
  data: 4
  analyse: 12
  pool: 64
  report: 8
