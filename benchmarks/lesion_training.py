"""Training for lesions from ImageNet weights, whole process, scored on the same validation eyes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.commands import PEERS, snakemake
from benchmarks.peers import stock_unet
from benchmarks.timing import Timing, python, seconds
from fundusflow.datasets.manifest import read_manifest
from fundusflow.evaluation import counts
from fundusflow.imaging.photograph import Photograph
from fundusflow.models import load_method
from fundusflow.targets import LESIONS

STOCK_STEPS = 2500
QUICK = {
    # The shipped weights' split, which leaves out the copies of the grading test set.
    "data": {"dataset": "idrid-lesions", "extra": {"idrid-grading": {"count": 0}}},
    "outputs": LESIONS,
    "start": "imagenet",
    "view": {"diameter": 1024, "light_window": 0.3},
    "augmentation": {"camera": 0.05, "haze": 0.12},
    "looks": 2,
    "patch": 176,
    "lesion_share": 0.7,
    "optimiser": "muon",
    "batch": 7,
    "iterations": 470,
    "epochs": 4,
    "rate": 0.0015,
    "validation_patches": 8,
}
RESULTS = Path("results/full")
EXPERIMENT = RESULTS / "experiments/quick.csv"
MODEL = RESULTS / "runs/compact.quick.seed0/model.safetensors"


def ours(folder: Path, data_dir: Path) -> Timing:
    settings = {
        "data_dir": data_dir,
        "download": False,
        "budget": "reduced",
        "compact": {"networks": {"quick": QUICK}},
    }
    spent = seconds(lambda: python(*snakemake(MODEL.with_name(".done"), settings), folder=folder))
    method = load_method(folder / MODEL)
    return Timing(spent, _score(lambda photograph: method(photograph).probabilities, folder))


def peer(folder: Path, _data_dir: Path) -> Timing:
    """Takes the split and the encoder that `ours` left in the folder."""
    arguments = (
        EXPERIMENT,
        RESULTS / "encoders/resnet18.tv_in1k.safetensors",
        STOCK_STEPS,
        "stock.pt",
    )
    spent = seconds(lambda: python(PEERS / "stock_unet.py", *arguments, folder=folder))
    unet = stock_unet.network()
    unet.load_state_dict(torch.load(folder / "stock.pt"))
    return Timing(spent, _score(lambda eye: stock_unet.probabilities(unet, eye.rgb), folder))


def _score(find: Callable[[Photograph], dict[str, np.ndarray]], folder: Path) -> str:
    total = np.zeros((len(LESIONS), 2, counts.LEVELS), np.int64)
    for sample in read_manifest(folder / EXPERIMENT):
        if sample.split == "val":
            photograph = Photograph.open(sample.image)
            maps, field = find(photograph), photograph.field_mask
            total += [
                counts.histogram(maps[k], sample.truth(k, field.shape), field) for k in LESIONS
            ]
    aupr, ap = counts.aupr_11(total).mean(), counts.average_precision(total).mean()
    dice = np.mean([counts.best_threshold(histogram)[1] for histogram in total])
    return f"AUPR {aupr:.1%}, AP {ap:.1%}, best Dice {dice:.1%}"
