import argparse
import sys
from pathlib import Path

from tabulate import tabulate

from benchmarks.cases import CASES, Comparison
from benchmarks.timing import Timing
from fundusflow.errors import FundusflowError
from fundusflow.schema import unknown_name

COLUMNS = "Work", "Ours", "Peer", "Its time", "Ratio", "Our score", "Its score"


def _row(comparison: Comparison) -> list[str]:
    def cost(timing: Timing) -> str:
        return f"{timing.seconds:.{3 if timing.seconds < 100 else 4}g} s, {timing.peak_mb:.0f} MB"

    work, ours, name, peer = comparison
    if peer is None:
        return [work, cost(ours), *[""] * 5]
    ratio = f"{peer.seconds / ours.seconds:.2f}"
    return [work, cost(ours), name, cost(peer), ratio, ours.score, peer.score]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("cases", nargs="*", help=f"some of {', '.join(CASES)}; by default all")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    args = parser.parse_args()
    for name in set(args.cases) - set(CASES):
        parser.error(unknown_name(name, CASES))
    rows, failed = [], False
    for name in args.cases or CASES:
        try:
            for comparison in CASES[name](args.data_dir.resolve()):
                rows.append(_row(comparison))
                print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
        except (FundusflowError, RuntimeError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    print(tabulate(rows, COLUMNS, "github", disable_numparse=True))
    sys.exit(failed)


if __name__ == "__main__":
    main()
