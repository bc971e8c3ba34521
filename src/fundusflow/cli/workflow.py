"""`fundusflow init` and `fundusflow run`: the workflow from any folder."""

import argparse
import os
import shutil
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

from fundusflow.errors import FundusflowError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow beside the package, and a checkout has it at its top.
IN_CHECKOUT = (PACKAGE.parents[1] / "Snakefile").exists()
WORKFLOW = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE.with_name("fundusflow_workflow")


def register(commands: Any) -> None:
    init = commands.add_parser("init", help="write a commented config.yaml in this folder")
    init.set_defaults(run=_init)

    # With no prefix character of its own, this parser leaves every option to Snakemake.
    run = commands.add_parser(
        "run",
        help="run the workflow, with Snakemake's arguments",
        add_help=False,
        prefix_chars="\0",
    )
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    run.set_defaults(run=_run)


def _init(_: argparse.Namespace) -> None:
    if Path("config.yaml").exists():
        raise FundusflowError("This folder has a config.yaml already. Move it away first.")
    shutil.copyfile(WORKFLOW / "config.yaml", "config.yaml")
    print("Wrote config.yaml. Edit it, then: fundusflow run --cores all")


def _run(args: argparse.Namespace) -> None:
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    arguments = [
        _profile(word) if before == "--profile" else word
        for before, word in pairwise(["", *args.arguments])
    ]
    os.execv(sys.executable, [*snakemake, *arguments])


def _profile(name: str) -> str:
    """A packaged profile answers to its name, unless the user has one of that name."""
    packaged = WORKFLOW / "workflow" / "profiles" / name
    own = Path(name), Path.home() / ".config" / "snakemake" / name
    return str(packaged) if packaged.is_dir() and not any(map(Path.exists, own)) else name
