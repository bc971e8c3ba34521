# What the rules share. `plan` knows every run of the config, by the name of its folder.
#
# A param called `code` or `content` is there only to be watched: the job is called when it changes.
# Models and scores declare a receipt, .done, as their output; see fundusflow/receipts.py.

import json
import re
import time
from dataclasses import asdict

from fundusflow.datasets.catalogue import ARCHIVES, DATASETS
from fundusflow.files import short_digest
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import FAMILIES, METHOD_MODULES
from fundusflow.models.basu_classical.method import CLASSICAL
from fundusflow.study.digests import Digests
from fundusflow.study.freshness import STATE
from fundusflow.study.plan import TARGETS
from fundusflow.versions import code_version

RECHECK = session.freshness.recheck
digests = Digests(STATE / "digests.json")
TABLES = {name: "tables" if name == "all" else f"tables-{name}" for name in TARGETS}
TARGET_OF = {folder: name for name, folder in TABLES.items()}
# Training and all that it waits for go first, so that short jobs are left to fill the last cores.
TOWARDS_TRAINING = 1


wildcard_constraints:
    dataset=r"[\w-]+",
    experiment=r"[\w.-]+",
    method=r"[\w-]+",
    run=r"[\w.-]+",
    seed=r"\d+",
    split="test|cv|all",


def growing(amount):
    """A resource that each retry asks more of."""
    return lambda wildcards, attempt: amount * attempt


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def titled(text):
    return f"{text} (synthetic data)" if study.synthetic else text


def own_network(run):
    """FILE:NAME of the user's own network, if the run has one."""
    return str(run.job.own_network) if run.job and run.job.own_network else None


def start_input(run):
    """What must be there before a run's start can be read: another run's receipt, or the file."""
    maker = run.start and plan.maker_of(run.start)
    return RESULTS / f"runs/{maker.id.folder}/.done" if maker else run.start or []


def start_content(run):
    """Of a model file from outside the study, which may be replaced by an older one."""
    return digests.of([run.start]) if run.start and not plan.maker_of(run.start) else ""


def runs_of(target):
    with plainly():
        return plan.runs_of(target)


def score_receipts(target):
    return [
        RESULTS / f"runs/{run.id.folder}/scores/{dataset}.{split}/.done"
        for run in runs_of(target)
        for dataset, split in plan.scorings(run)
    ]


def all_of(target):
    """Its tables. Each run and score is named too, so that one that was lost is made again."""
    runs = [RESULTS / f"runs/{run.id.folder}/.done" for run in runs_of(target)]
    return [RESULTS / TABLES[target] / ".done", *runs, *score_receipts(target)]


def all_manifests(wildcards):
    return [RESULTS / f"manifests/{name}.csv" for name in plan.availability.present()]


def cohort_shards(wildcards):
    with plainly():
        return [RESULTS / "cohort" / "shards" / f"{name}.json" for name in study.cohort.shards]


def due_jobs(*names):
    return [job for job in workflow.dag.needrun_jobs() if job.name in names]


def due_tables():
    return [path for job in due_jobs("tables", "html_report") for path in job.output]
