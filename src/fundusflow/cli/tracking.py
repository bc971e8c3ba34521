"""`fundusflow publish` and `fundusflow ui`."""

import argparse
import contextlib
import os
import sys
import threading
from pathlib import Path
from typing import Any

from fundusflow.errors import FundusflowError
from fundusflow.store import DATABASE, store_exists, tracking_uri

POLL_SECONDS = 5
# No worker processes, and none of the features that would reach the internet.
QUIET_SERVER = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def register(commands: Any) -> None:
    publish = commands.add_parser("publish", help="copy a study's runs to MLflow")
    publish.add_argument("results", type=Path, help="a study's folder, such as results/full")
    publish.add_argument("--follow", action="store_true", help="go on until standard input closes")
    publish.set_defaults(run=_publish)

    ui = commands.add_parser("ui", help="browse this folder's runs in MLflow")
    ui.add_argument("--port", type=int, default=5000)
    ui.set_defaults(run=_ui)


def _publish(args: argparse.Namespace) -> None:
    # MLflow's own patience with a dead server lasts minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    from fundusflow.reporting.tracking import Publisher

    publisher = Publisher(args.results)
    if args.follow:
        parent = threading.Thread(target=sys.stdin.read, daemon=True)
        parent.start()
        while parent.is_alive():
            # A job may be replacing its folder, or a server be down. The last pass reports.
            with contextlib.suppress(Exception):
                publisher.publish(running=True)
            parent.join(POLL_SECONDS)
    elif not (args.results / "runs").is_dir():
        raise FundusflowError(f"{args.results} holds no runs. Name a folder like results/full.")
    try:
        publisher.publish(running=False)
    except Exception as error:
        raise FundusflowError(
            f"MLflow did not take the runs ({error}). The results are whole. Once that is "
            f"mended, run: fundusflow publish {args.results}"
        ) from error


def _ui(args: argparse.Namespace) -> None:
    if tracking_uri().startswith("http"):
        print(f"The runs are on your MLflow server: {tracking_uri()}")
        return
    if not store_exists():
        raise FundusflowError(
            f"There is no {DATABASE} here. Run a study in this folder, or rebuild it from one "
            "with: fundusflow publish results/<study>"
        )
    page = "#/experiments?workflowType=machine_learning"
    print(f"MLflow is starting at http://127.0.0.1:{args.port}/{page}", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", tracking_uri()]
    command += ["--host", "127.0.0.1", "--port", str(args.port), "--workers", "1"]
    os.execve(sys.executable, command, os.environ | QUIET_SERVER)
