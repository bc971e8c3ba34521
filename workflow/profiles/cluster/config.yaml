# Any scheduler with a submit command. This one is for PBS Professional: copy and adapt it.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -N {rule} -l walltime={resources.runtime}:00
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
cluster-generic-cancel-cmd: qdel
jobs: 50
retries: 2 # each asks for more memory and time; training resumes from its last epoch
latency-wait: 30
keep-going: true
resources:
  gpu: 8 # in use at once; `--resources gpu=0` trains on CPUs, at the reduced budget
default-resources: # the rules that run a network ask for their own
  mem_mb: 2000 * attempt
  runtime: 20 * attempt
  gpu: 0
