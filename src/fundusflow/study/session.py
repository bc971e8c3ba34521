"""What the Snakefile does around the jobs: checks, messages, and keeping MLflow current."""

import atexit
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fundusflow.errors import OUT_OF_MEMORY, FundusflowError
from fundusflow.runs import KEPT
from fundusflow.schema import unknown_name
from fundusflow.study import conda_env
from fundusflow.study.freshness import Freshness
from fundusflow.study.gpus import POOL
from fundusflow.study.plan import Plan
from fundusflow.training.prepared import remove_unused_arrays

FAILURES_SHOWN = 5


def study_file(study: str, workflow_folder: Path) -> Path | None:
    """The file whose settings this study lays over config.yaml."""
    if study == "full":
        return None
    folders = workflow_folder / "workflow" / "studies", Path("studies")
    known = {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}
    if study not in known:
        raise FundusflowError(
            f"Correct the config:\n  study: {unknown_name(study, ['full', *known])}"
        )
    return known[study]


def shell_prefix(under_conda: bool, gpu_pool: list[str]) -> str:
    """Defines `fundusflow` for the rules' commands, whatever PATH holds."""
    killed = shlex.quote(f"fundusflow: killed, most likely for lack of memory. {OUT_OF_MEMORY}")
    python = conda_env.python_command() if under_conda else shlex.quote(sys.executable)
    prefix = f"""set -euo pipefail
        export OPENCV_FOR_THREADS_NUM=$OMP_NUM_THREADS {POOL}={shlex.quote(",".join(gpu_pool))}
        fundusflow() {{
            {python} -m fundusflow "$@" && return || status=$?
            if [ $status = 137 ]; then echo {killed} >&2; fi
            return $status
        }}
    """
    # Snakemake formats the prefix once more.
    return prefix.replace("{", "{{").replace("}", "}}")


@contextmanager
def plainly() -> Iterator[None]:
    """A problem that the user can fix ends in its message, without Snakemake's traceback."""
    try:
        yield
    except FundusflowError as error:
        # Once jobs run, Snakemake drops an exit's own message.
        _say(str(error))
        sys.exit(1)


class Session:
    """One process beside Snakemake publishes all runs, so no job ever opens MLflow's database."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.results = plan, plan.config.results
        self.freshness = Freshness(self.results)

    def start(self, due_tables: list[str], will_train: bool, is_local: bool) -> None:
        """`is_local` is false on a cluster, whose GPUs only the jobs themselves can try."""
        self.started = time.time()
        plan = self.plan
        device = "cuda" if plan.uses_gpu else "mps" if plan.config.device == "mps" else "cpu"
        hardware = "the CPU" if device == "cpu" else "a GPU"
        if is_local and device != "cpu":
            _step("check-device", "--device", device)
        # While a download is untried, Snakemake cannot tell what is up to date.
        settled = plan.availability.settled
        self.freshness.note_call()
        self.freshness.remove_stale_tables(due_tables if settled else [])
        if will_train or not settled:
            self._check_networks()
        _say(f"Study {plan.config.study}, {plan.budget_name} budget, on {hardware}.")
        command = [sys.executable, "-m", "fundusflow", "publish", str(self.results), "--follow"]
        # In a session of its own it survives Ctrl-C, and still closes the open runs.
        self.publisher = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    def fail(self, due_tables: list[str]) -> None:
        self.freshness.remove_stale_tables(due_tables)
        self.publisher.communicate()
        # At the exit, so that the cause comes after all that Snakemake has to say.
        atexit.register(_say, *self._replacements(), *self._failures())

    def succeed(self, targets: set[str]) -> None:
        self.freshness.remove_stale_tables()
        remove_unused_arrays(self.results / "prepared")
        self.publisher.communicate()
        if "cohort" in targets:
            _say(f"See summary.csv and index.html in {self.results / 'cohort'}.")
        if targets == {"cohort"}:  # which needs no dataset, and makes no run
            return
        _say(*self._replacements(), *self.plan.shortfall(), f"The results are in {self.results}.")
        if self.publisher.returncode == 0:
            _say("`fundusflow ui` opens the runs in MLflow.")

    def _check_networks(self) -> None:
        jobs = {run.id.name: run.job for run in self.plan.runs.values() if run.job}
        if wanted := [job.model_dump_json() for job in jobs.values() if job.needs_check]:
            _step("check", "--jobs", *wanted)

    def _logs(self) -> Iterator[tuple[Path, str]]:
        """Those of this call's jobs."""
        for log in sorted((self.results / "logs").glob("*.log")):
            if log.stat().st_mtime >= self.started:
                yield log, log.read_text(errors="replace")

    def _replacements(self) -> list[str]:
        return [line for _, text in self._logs() for line in text.splitlines() if KEPT in line]

    def _failures(self) -> list[str]:
        """Each different message once: the folds of one network all fail alike."""
        logs: dict[str, Path] = {}
        for log, text in self._logs():
            if explained := re.search(r"^fundusflow: .*", text, re.MULTILINE | re.DOTALL):
                logs.setdefault(explained[0].rstrip(), log)
            elif "Traceback (most recent call last)" in text and "KeyboardInterrupt" not in text:
                logs.setdefault(text.rstrip().splitlines()[-1], log)
        lines = [f"\nThe job of {log} failed.\n{message}" for message, log in logs.items()]
        stopped = "\nThe call has stopped. Finished work is kept: run the same command to go on."
        return lines[:FAILURES_SHOWN] or [stopped]


def _step(*words: str) -> None:
    """In a process of its own, so that Snakemake's loads no torch. It says why if it fails."""
    if subprocess.run([sys.executable, "-m", "fundusflow", "step", *words]).returncode:
        sys.exit(1)


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)
