# ITEMGAPS_SCHEDULER=pbs ITEMGAPS_SUBMIT_OPTIONS="-A ACCOUNT -q QUEUE" \
#     snakemake --profile workflow/profiles/generic
#
# The scheduler is pbs, sge or lsf. Their commands are in itemgaps/cluster.py.

__use_yte__: true
__definitions__:
  - import shlex, sys
  - from itemgaps.cluster import scheduler
  - cluster = shlex.quote(sys.executable) + " -P -m itemgaps.cluster"
  # Snakemake appends the script's whole path unescaped, which breaks in a folder named a"b.
  # So the command finds the script itself, and makes a comment of the rest.
  - 'script = """ "$(ls -t .snakemake/tmp.*/*.{jobid}.sh | head -n 1)" #"""'

executor: cluster-generic
cluster-generic-submit-cmd: ?cluster + " submit {threads} {resources.mem_mb} {resources.runtime}" + script
cluster-generic-status-cmd: ?cluster + " status"
cluster-generic-cancel-cmd: ?scheduler().cancel
max-status-checks-per-second: 1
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
