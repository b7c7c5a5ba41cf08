# Override any of these as `snakemake --config seed=2 replications=50`.

seed: null          # replaces the seed of every study file
replications: null  # replaces the replications of every study file
studies: null       # only these: a name or [names] from workflow/studies/, or the path of one file

# The default target. The other files in workflow/studies/ make up `snakemake extensions`.
papers: [kadengye, rutkowski]
