"""Running a study's tasks: through Snakemake, or in this process."""
