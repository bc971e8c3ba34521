# Reads and checks the config, and sets how jobs run.

from pathlib import Path

from fundusflow.study.config import Config
from fundusflow.study.plan import Plan, gpu_is_here
from fundusflow.study.session import Session, job_python, plainly, study_file

HOME = Path(workflow.main_snakefile).parent
ENVIRONMENT = str(HOME / "envs" / "fundusflow.yaml")


configfile: HOME / "config.yaml"


if Path("config.yaml").exists() and not HOME.samefile("."):

    configfile: "config.yaml"


with plainly():
    if overrides := study_file(str(config["study"]), HOME):
        workflow.configfile(overrides)
    study = Config.checked(config, "the config")
    plan = Plan(study, lambda name: Path(checkpoints.download.get(archive=name).output[0]))

RESULTS = Path("results", study.study)
session = Session(plan, RESULTS)

PYTHON = job_python(any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method))
shell.prefix(
    "set -euo pipefail; export OPENCV_FOR_THREADS_NUM=$OMP_NUM_THREADS; "
    'fundusflow() {{ %s -m fundusflow "$@"; }}; ' % PYTHON
)

# Several networks train at once, and a core does most for a network that has few of them.
CORES = workflow.resource_settings.cores or 8
NETWORK_THREADS = min(8, CORES) if plan.uses_gpu else max(1, CORES // 4)

# Jobs take turns on the GPU of the machine that runs Snakemake, unless --resources says otherwise.
if gpu_is_here() and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", 1)
