# snakemake --profile workflow/profiles/slurm
executor: slurm
jobs: 50
retries: 2 # each asks for more memory and time; training resumes from its last epoch
latency-wait: 30
keep-going: true
resources:
  gpu: 8 # in use at once; `--resources gpu=0` trains on CPUs, at the reduced budget
default-resources: # the rules that run a network ask for their own
  mem_mb: 2000 * attempt
  runtime: 20 * attempt
  # slurm_account: NAME
  # slurm_partition: NAME
