import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from fundusflow import __version__
from fundusflow.errors import explain

# Each of these modules has `register(commands)`, which sets `run` on the parsers that it adds.
COMMAND_MODULES = ("analyze", "export", "workflow", "datasets", "tracking", "step")
FULL_COLLECTION_EVERY = 1000  # collections of the middle generation; Python's own is 10


def main(argv: Sequence[str] | None = None) -> int:
    _spare_the_libraries_objects()
    parser = argparse.ArgumentParser(
        prog="fundusflow", description="Masks, grades and metric tables from fundus photographs."
    )
    parser.add_argument("--version", action="version", version=f"fundusflow {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMAND_MODULES:
        import_module(f"fundusflow.cli.{name}").register(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not (message := explain(error)):
            raise
        print(f"fundusflow: {message}", file=sys.stderr)
        return 2


def _spare_the_libraries_objects() -> None:
    """Searching them for garbage is 40% of the time that importing and leaving Lightning take."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, FULL_COLLECTION_EVERY)
    atexit.register(_skip_the_last_search)


def _skip_the_last_search() -> None:
    # Triton, which training imports, would list its objects as leaks below our last message.
    if "triton" not in sys.modules:
        gc.freeze()
