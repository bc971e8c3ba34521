from dataclasses import replace

import pytest
import torch
from jobs import SAMPLING

from fundusflow.imaging.normalise import Preprocessing
from fundusflow.inference.network import SegmentationNetwork, as_runner
from fundusflow.inference.segmenter import Segmenter
from fundusflow.training.patches import Patches
from fundusflow.training.prepared import HARD_NEGATIVE, Planes, Prepared, prepare, rgb_and_flags
from fundusflow.training.pseudo_labels import pseudo_label
from fundusflow.training.settings import Preparation

LABELS, VIEW = ("ma", "ex"), Preprocessing(diameter=256)


class Square(SegmentationNetwork):
    """Marks one square as both classes."""

    outputs, stride = LABELS, 1

    def __init__(self):
        super().__init__()
        self.level = torch.nn.Parameter(torch.tensor(3.0))

    def forward(self, images):
        logits = torch.full((1, 2, *images.shape[1:3]), -9.0)
        logits[..., 100:110, 120:130] = self.level
        return logits


def taught(sample, folder):
    teacher = Segmenter(as_runner(Square()), VIEW, dict.fromkeys(LABELS, 0.5))

    def mark(sample, array):
        return pseudo_label(sample, array, teacher, Planes(LABELS))

    prepare([sample], Preparation(labels=LABELS, view=VIEW), folder / "index.json", "", mark)
    return Prepared(folder / "index.json")


def areas(sample, folder):
    prepared = taught(sample, folder)
    _, flags = rgb_and_flags(prepared.load(sample))
    return [prepared.planes.mask(flags, name).sum() for name in (*LABELS, HARD_NEGATIVE)]


@pytest.fixture
def clean_of_ma(selection):
    return replace(selection[1][0], split="train", masks={"ma": None})


def test_only_unknown_labels_of_training_photographs_are_taught(clean_of_ma, tmp_path):
    assert areas(clean_of_ma, tmp_path) == [0, 100, 100]
    assert areas(replace(clean_of_ma, split="val"), tmp_path) == [0, 0, 0]


@pytest.mark.parametrize("augment", [True, False])
def test_pseudo_labels_train_but_never_validate(augment, clean_of_ma, tmp_path):
    sampling = SAMPLING.model_copy(update={"lesion_share": 1, "pseudo_label_share": 1})
    patches = Patches(taught(clean_of_ma, tmp_path), [clean_of_ma], LABELS, sampling, 0, augment)
    for patch in map(patches.__getitem__, range(9)):
        assert (patch.truth & patch.valid).any(axis=(1, 2)).tolist() == [False, augment]
