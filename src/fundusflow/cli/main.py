import argparse
import errno
import sys
from collections.abc import Sequence
from importlib import import_module

from fundusflow.errors import FundusflowError

# Each of these modules has `register(commands)`, which sets `run` on the parsers that it adds.
COMMAND_MODULES = ("analyze", "workflow", "datasets", "tracking", "step")
REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Finished work is kept. Free some disk space",
    errno.EDQUOT: "Finished work is kept. Free some of your quota",
    errno.EACCES: "Get access to it, or use another folder,",
    errno.EROFS: "Use a folder that can be written to",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="fundusflow", description="Masks, grades and metric tables from fundus photographs."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMAND_MODULES:
        import_module(f"fundusflow.cli.{name}").register(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args) or 0
    except FundusflowError as error:
        print(f"fundusflow: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        remedy = REMEDIES.get(error.errno, "Mend that")
        print(f"fundusflow: {error}. {remedy} and run the same command again.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
