"""From the tallies of many photographs to the files of a scores folder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fundusflow.datasets.manifest import Sample
from fundusflow.evaluation import counts as c
from fundusflow.evaluation.intervals import interval, resample
from fundusflow.evaluation.measures import MEASURES
from fundusflow.evaluation.tally import Tally
from fundusflow.files import short_digest, write_text

METRICS_FILE = "metrics.csv"
PER_IMAGE_FILE = "per_image.csv"
OPERATING_POINTS_FILE = "operating_points.csv"
REPLICATES_FILE = "replicates.npz"
OVERLAYS_FOLDER = "overlays"

RUN_COLUMNS = ["method", "trained_on", "seed", "dataset", "split"]
METRIC_COLUMNS = [
    *("method", "dataset", "split", "label", "metric", "value", "ci_low", "ci_high", "protocol"),
    *("images", "trained_on", "seed", "budget", "synthetic", "note"),
]
# A photograph's own value of these would be undefined, or say nothing.
NOT_PER_IMAGE = ("presence", "diagnosis_levels", "grades")

Tallied = list[tuple[Sample, Tally]]


def write_scores(
    folder: Path, tallied: Tallied, labels: tuple[str, ...], about: dict[str, object], note: str
) -> None:
    """`about` holds the columns that all rows share: method, dataset and so on."""
    rows, per_image, replicates = [], [], {}
    points = [pd.DataFrame(columns=["label", "curve", "x", "y"])]
    for (label, kind), samples, tallies in _stacked(tallied):
        weights = resample([sample.group for sample in samples])
        cohort = short_digest(*(sample.id for sample in samples))
        for measure in (measure for measure in MEASURES if measure.kind == kind):
            key = {"label": label, "metric": measure.metric, "protocol": measure.protocol}
            value = float(measure.over(tallies, np.ones((1, len(samples))))[0])
            resampled = measure.over(tallies, weights)
            replicates[f"{label} {measure.metric} {cohort}"] = np.append(value, resampled)
            low, high = interval(resampled) if len(samples) > 1 else (np.nan, np.nan)
            cause = f"undefined: {measure.undefined_when}" if np.isnan(value) else ""
            scored = {"value": value, "ci_low": low, "ci_high": high, "images": len(samples)}
            rows.append(key | scored | {"note": "; ".join(filter(None, (cause, note)))})
            if kind not in NOT_PER_IMAGE and not measure.metric.endswith("_image_mean"):
                each = zip(samples, measure.score(tallies), strict=True)
                per_image += [(sample.id, label, measure.metric, own) for sample, own in each]
        points += [curve.assign(label=label) for curve in _curves(kind, tallies)]
    for label in sorted(set(labels) - {row["label"] for row in rows}):
        metric = "accuracy" if label == "dr" else "dice"
        rows.append({"label": label, "metric": metric, "images": 0, "note": "undefined: no labels"})

    folder.mkdir(parents=True, exist_ok=True)
    images = pd.DataFrame(per_image, columns=["image", "label", "metric", "value"])
    pd.DataFrame(about, images.index).join(images).to_csv(folder / PER_IMAGE_FILE, index=False)
    pd.concat(points).to_csv(folder / OPERATING_POINTS_FILE, index=False)
    np.savez(folder / REPLICATES_FILE, allow_pickle=False, **replicates)
    # Written last and at once, it tells whoever watches the folder that all of it is there.
    metrics = pd.DataFrame([row | about for row in rows], columns=METRIC_COLUMNS)
    write_text(folder / METRICS_FILE, metrics.to_csv(index=False))


def read_table(path: Path) -> pd.DataFrame:
    """A table of a scores folder. Its text stays text, and its seed a whole number or empty."""
    text = dict.fromkeys([*RUN_COLUMNS, "image", "label", "note", "protocol"], str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    return table.fillna(dict.fromkeys(text, ""))


def _stacked(tallied: Tallied) -> Iterator[tuple[tuple[str, str], list[Sample], np.ndarray]]:
    for key in dict.fromkeys(key for _, tally in tallied for key in tally):
        found = [(sample, tally[key]) for sample, tally in tallied if key in tally]
        yield key, [sample for sample, _ in found], np.stack([counts for _, counts in found])


def _curves(kind: str, tallies: np.ndarray) -> Iterator[pd.DataFrame]:
    def curve(name: str, x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"curve": name, "x": x, "y": y}).dropna().drop_duplicates()

    total = tallies.sum(axis=0, dtype=float)
    if kind == "froc":
        yield curve("froc", total[:, 2] / len(tallies), c.ratio(total[:, 0], total[:, 1]))
    if kind in ("levels", "presence", "diagnosis_levels"):
        counts = c.sweep(np.pad(total, ((0, 0), (0, 1))))
        name = "roc" if kind == "levels" else "image_roc"
        yield curve(name, 1 - c.specificity(counts), c.sensitivity(counts))
        if kind == "levels":
            yield curve("pr", c.sensitivity(counts), c.precision(counts))
