"""What the Snakefile does around the jobs: reading the config, and keeping MLflow current."""

import subprocess
import sys
from pathlib import Path

from fundusflow.errors import FundusflowError
from fundusflow.schema import unknown_name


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


class Follower:
    """One process beside Snakemake publishes all runs, so no job ever opens MLflow's database."""

    def __init__(self, results: Path) -> None:
        self.command = [sys.executable, "-m", "fundusflow", "publish", str(results), "--follow"]

    def start(self) -> None:
        # In a session of its own it survives Ctrl-C, and still closes the open runs.
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, start_new_session=True)

    def finish(self) -> bool:
        self.process.communicate()
        return self.process.returncode == 0
