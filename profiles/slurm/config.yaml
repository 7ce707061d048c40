# snakemake --profile profiles/slurm; see docs/cluster.md. profiles/default applies as well.
executor: slurm

# Yours to fill in, here or with --default-resources. Otherwise the site's defaults are used.
# default-resources:
#   slurm_partition: NAME
#   slurm_account: NAME

# The most jobs in the queue at once.
jobs: 200
# The most threads in one job. It does not limit the run as a whole.
cores: 8
# Brief steps and downloads run on the submitting host, this many at once.
local-cores: 2
# Each retry asks for more time and memory.
retries: 3
# One failed job should not idle the others.
keep-going: true
# Seconds for a node's file to appear on the shared disk.
latency-wait: 60
