# Snakemake loads this profile by itself.

# Finish a killed run without further ado. The Snakefile holds a lock of its own, which the
# operating system drops with the process.
rerun-incomplete: true
nolock: true
# All jobs use one core, so the default scheduler's integer programs would gain nothing.
scheduler: greedy
