import numpy as np
import pandas as pd

from fundusflow.datasets.selection import Signed
from fundusflow.datasets.twins import find_twins

SIDE_COLUMNS = ("dataset", "image", "split", "grade")


def list_duplicates(datasets: dict[str, Signed]) -> pd.DataFrame:
    """Every pair of twins once, within and across the datasets."""
    sides = [
        (name, sample.id, sample.split, "" if sample.grade is None else sample.grade)
        for name, signed in datasets.items()
        for sample in signed.samples
    ]
    signatures = np.concatenate([signed.signatures for signed in datasets.values()])
    rows = [
        (*sides[first], *sides[second], round(correlation, 3))
        for first, second, correlation in find_twins(signatures, signatures)
        if first < second
    ]
    columns = [f"{column}_{side}" for side in "ab" for column in SIDE_COLUMNS]
    return pd.DataFrame(rows, columns=[*columns, "correlation"])
