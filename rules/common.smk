import shlex
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from fundusflow.errors import FundusflowError
from fundusflow.study.config import Config
from fundusflow.study.plan import TARGETS, Plan, gpu_is_here
from fundusflow.study.session import Follower, study_file
from fundusflow.versions import code_version

HOME = Path(workflow.main_snakefile).parent
ENVIRONMENT = str(HOME / "envs" / "fundusflow.yaml")


@contextmanager
def plainly():
    """A problem that the user can fix ends in its message, without Snakemake's traceback."""
    try:
        yield
    except FundusflowError as error:
        print(error, file=sys.stderr)
        sys.exit(1)


def await_download(archive):
    return Path(checkpoints.download.get(archive=archive).output[0])


configfile: HOME / "config.yaml"


if Path("config.yaml").exists() and not HOME.samefile("."):

    configfile: "config.yaml"


with plainly():
    if overrides := study_file(str(config["study"]), HOME):
        workflow.configfile(overrides)
    study = Config.checked(config, "the config")
    plan = Plan(study, await_download)

RESULTS = Path("results", study.study)
LOGS = RESULTS / "logs"
SYNTHETIC_NOTE = " (synthetic data)" if plan.synthetic else ""
follower = Follower(RESULTS)

# Under --sdm conda the environment brings the libraries, and this checkout the package.
USES_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
PYTHON = f"PYTHONPATH={shlex.quote(str(HOME / 'src'))} python" if USES_CONDA else shlex.quote(sys.executable)
STEP = f"OPENCV_FOR_THREADS_NUM=$OMP_NUM_THREADS {PYTHON} -m fundusflow step"


wildcard_constraints:
    dataset=r"[\w-]+",
    experiment=r"[\w-]+",
    network=r"[\w-]+",
    run=r"[\w.-]+",
    seed=r"\d+",
    split="test|all",


def manifest_of(dataset):
    return RESULTS / "manifests" / f"{dataset}.csv"


def scores_of(name):
    return [
        RESULTS / "runs" / run.name / "scores" / f"{dataset}.{split}"
        for run in plan.runs_of(name)
        for dataset, split in plan.scorings(run)
    ]


def tables_of(name):
    return RESULTS / ("tables" if name == "all" else f"tables-{name}")


def target(name):
    def tables(wildcards):
        with plainly():
            plan.runs_of(name)
        return tables_of(name) / "metrics.csv"

    return tables


def conclude():
    if follower.finish():
        logger.info(f"Results are in {RESULTS}. `fundusflow ui` opens the runs in MLflow.")


# Several networks train at once, and a core does most for a network that has few of them.
CORES = workflow.resource_settings.cores or 8
NETWORK_THREADS = min(8, CORES) if plan.uses_gpu else max(1, CORES // 4)

# Jobs take turns on the GPU of the machine that runs Snakemake, unless --resources says otherwise.
if gpu_is_here() and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", 1)
