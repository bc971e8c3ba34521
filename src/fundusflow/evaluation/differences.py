"""Paired differences between methods that were scored on the same photographs."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from fundusflow.evaluation.intervals import interval
from fundusflow.evaluation.scores import METRICS_FILE, REPLICATES_FILE, read_table

SHARED = ["trained_on", "seed", "dataset", "split", "budget", "synthetic"]
COLUMNS = ["method", "minus", *SHARED, "label", "metric", "value", "ci_low", "ci_high"]


def paired_differences(folders: list[Path]) -> pd.DataFrame:
    """One row for each pair of methods of an experiment, in the order of their names."""
    comparable: dict[tuple[object, ...], dict[str, np.ndarray]] = defaultdict(dict)
    for folder in folders:
        about = read_table(folder / METRICS_FILE).iloc[0]
        shared = tuple(about[SHARED])
        with np.load(folder / REPLICATES_FILE) as replicates:
            for key in replicates:
                comparable[(*shared, *key.split())][about["method"]] = replicates[key]
    rows = []
    for (*columns, _cohort), methods in comparable.items():
        for first, second in combinations(sorted(methods), 2):
            difference = methods[first] - methods[second]
            rows.append([first, second, *columns, difference[0], *interval(difference[1:])])
    return pd.DataFrame(rows, columns=COLUMNS)
