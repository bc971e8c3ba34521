"""Each shortcut gives what the plain way gives."""

import io
import subprocess
import sys

import albumentations as A
import cv2
import numpy as np
import PIL.Image
import pytest
import torch
from layouts import phantom, save
from painting import LESIONS, painted
from scipy import ndimage
from torch.nn import functional as F

from fundusflow.cli.main import main
from fundusflow.datasets import fingerprints
from fundusflow.evaluation.counts import confusion, dice
from fundusflow.imaging.components import Components
from fundusflow.imaging.normalise import Preprocessing
from fundusflow.imaging.overlay import overlay
from fundusflow.imaging.photograph import Photograph
from fundusflow.imaging.png import mask_as_png
from fundusflow.inference import hardware
from fundusflow.inference.int8 import INT8
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import read_card, read_weights
from fundusflow.inference.network import fold_norms
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import family_of, load_method
from fundusflow.models.compact.network import CompactNetwork
from fundusflow.models.compact.settings import CompactModel
from fundusflow.models.playout.blocks import UpConvolution
from fundusflow.models.playout.network import MultitaskNetwork
from fundusflow.models.playout.settings import Design, PlayoutModel, Size
from fundusflow.targets import MASKS
from fundusflow.training.augmentation import CentredAffine
from fundusflow.training.export_layers import Doubling, PackedStem, swap_layers
from fundusflow.training.losses import DICE_SMOOTHING, overlap_loss

CPU = Options("cpu")
VIEW, SIZE = Preprocessing(diameter=256), Size(widths=(4, 6, 8), global_kernel=3)


@pytest.mark.parametrize(
    "build",
    [
        lambda: CompactNetwork(CompactModel(view=VIEW, outputs=("ma",))),
        lambda: MultitaskNetwork(PlayoutModel(view=VIEW, size=SIZE, design=Design())),
    ],
)
def test_folded_norms(build):
    torch.manual_seed(0)
    network, images = build(), torch.randint(256, (2, 32, 48, 3), dtype=torch.uint8)
    network(images)  # moves the norms' statistics off the identity
    plain = network.eval().logits(images).sigmoid()
    fold_norms(network)
    torch.testing.assert_close(network.logits(images).sigmoid(), plain, atol=1e-5, rtol=1e-3)
    assert sum(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules()) <= 1


def test_the_layers_for_export():
    torch.manual_seed(0)
    network = CompactNetwork(CompactModel(view=VIEW, outputs=("ma",))).eval()
    images = torch.randint(256, (2, 32, 48, 3), dtype=torch.uint8)
    fold_norms(network)
    plain = network.logits(images)
    swap_layers(network)
    torch.testing.assert_close(network.logits(images), plain)
    assert {PackedStem, Doubling} <= set(map(type, network.modules()))


def test_up_convolution():
    torch.manual_seed(0)
    up, x = UpConvolution(5, 3), torch.randn(2, 5, 4, 7)
    torch.testing.assert_close(up(x), F.conv_transpose2d(x, up.weight, up.bias, stride=2))


def in_torch(name):
    weights = {k: w for k, w in read_weights(SHIPPED[name]).items() if not k.endswith(INT8)}
    return family_of(SHIPPED[name]).module("method").load(read_card(SHIPPED[name]), weights, CPU)


@pytest.mark.parametrize("name", SHIPPED)
def test_eight_bits(name, retina, monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: False)
    ill, _ = painted(retina, LESIONS)
    fast, plain = (m(Photograph.of(ill)) for m in (load_method(SHIPPED[name], CPU), in_torch(name)))
    for label, mask in plain.masks.items():
        assert not mask.any() or dice(confusion(fast.masks[label], mask)) > 0.9
    for label, point in plain.landmarks.items():
        assert fast.landmarks[label] == pytest.approx(point, abs=3)
    for label, grade in plain.grades.items():
        assert fast.grades[label].at_least == pytest.approx(grade.at_least, abs=0.06)
        assert fast.grades[label].at_least != grade.at_least
    assert fast.faults == pytest.approx(plain.faults, abs=0.02)


def test_analysing_on_a_cpu_imports_no_torch(tmp_path):
    script = "import sys; from fundusflow.cli.main import main; sys.modules['torch'] = None; "
    arguments = "analyze", save(tmp_path / "eye.png", phantom(3).rgb), "--device", "cpu", "--out"
    command = [sys.executable, "-c", script + "sys.exit(main())", *arguments, tmp_path / "out"]
    subprocess.run(command, check=True)
    assert len(list(tmp_path.glob("out/findings/*/*.png"))) == 6


@pytest.mark.parametrize("shape", [(1, 1), (37, 5), (300, 411)])
def test_a_mask_as_png(shape):
    mask = np.random.default_rng(0).random(shape) < 0.3
    file = mask_as_png(mask)
    assert np.array_equal(PIL.Image.open(io.BytesIO(file)), mask * np.uint8(255))
    decoded = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded, mask * np.uint8(255))


@pytest.mark.parametrize("share", [0, 0.002, 0.02, 0.3])
def test_components(share):
    rng = np.random.default_rng(0)
    mask, values = rng.random((90, 120)) < share, rng.random((90, 120))
    numbered, count = ndimage.label(mask, np.ones((3, 3)))
    expected = []
    for number in range(1, count + 1):
        own = numbered == number
        rows, columns = np.nonzero(own)
        place = columns.mean(), rows.mean(), np.ptp(columns) + 1, np.ptp(rows) + 1
        expected.append([values[own].max(), values[own].mean(), own.sum(), *place])
    regions = Components.of(mask)
    inside = values[regions.pixels]
    found = np.c_[regions.peaks(inside), regions.means(inside), regions.areas]
    found = np.c_[found, regions.centres(), regions.sizes()]
    np.testing.assert_allclose(sorted(found.tolist()), sorted(expected))


@pytest.mark.parametrize("diameter", [128, 300, 1000])
def test_cropping_from_a_halved_copy(diameter, retina):
    photograph = Photograph.of(retina)
    rgb, field, transform = photograph.cropped(diameter)
    assert cv2.absdiff(rgb, transform.crop(retina))[field].mean() < 0.5
    assert np.mean(field != transform.crop_mask(photograph.field_mask)) < 0.004


@pytest.mark.skipif(not hardware.has_bfloat16(torch.device("cpu")), reason="needs bfloat16")
def test_bfloat16(retina, monkeypatch):
    method, photograph = in_torch("shipped-lesions"), Photograph.of(retina)
    fast = method(photograph)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: False)
    plain = method(photograph)
    assert 0.99 < dice(confusion(fast.masks["vessels"], plain.masks["vessels"])) < 1
    assert fast.dr_probability == pytest.approx(plain.dr_probability, abs=0.05)


def test_photographs_in_parallel(tmp_path):
    paths = [save(tmp_path / f"{n}.png", phantom(n).rgb) for n in range(3)]
    (tmp_path / "links").mkdir()
    (tmp_path / "links/0.png").symlink_to(paths[0])

    def masks(out):
        return {file.relative_to(out): file.read_bytes() for file in out.rglob("disc*.png")}

    options = "--tasks", "disc", "--probabilities", "--out"
    assert main(["analyze", str(tmp_path), *options, str(tmp_path / "together")]) == 0
    for path in paths:
        assert main(["analyze", str(path), *options, str(tmp_path / "alone")]) == 0
    assert len((tmp_path / "together/summary.csv").read_text().splitlines()) == 5
    assert len(masks(tmp_path / "alone")) == 6
    assert masks(tmp_path / "together") == masks(tmp_path / "alone")


@pytest.mark.parametrize("seed", range(5))
def test_warping_only_the_crop(seed, retina):
    limits = {"rotate": (-180, 180), "scale": (0.8, 1.2), "translate_px": (-9, 9), "p": 1}
    fast, plain = (
        A.Compose([warp, A.CenterCrop(48, 48)], seed=seed)(image=retina[600:720, 200:320])["image"]
        for warp in (CentredAffine(48, **limits), A.Affine(**limits))
    )
    assert cv2.absdiff(fast, plain).max() <= 1


def test_cross_entropy():
    torch.manual_seed(0)
    logits, truth = 12 * torch.randn(2, 1, 40, 40), torch.rand(2, 1, 40, 40) < 0.2
    marked = logits.sigmoid()
    overlap = 2 * marked[truth].sum() + DICE_SMOOTHING
    soft_dice = overlap / (marked.sum() + truth.sum() + DICE_SMOOTHING)
    plain = F.binary_cross_entropy_with_logits(logits, truth.float()) + (1 - soft_dice) / 2
    torch.testing.assert_close(overlap_loss(logits, truth, truth | True), plain)


def test_painting(retina):
    mask = np.random.default_rng(0).random(retina.shape[:2]) < 0.1
    plain = np.where(mask[..., None], 0.15 * retina + 0.85 * np.array(MASKS["ex"].colour), retina)
    assert np.abs(overlay(retina, {"ex": mask}) - plain).max() < 1


def test_near_duplicates_on_the_first_bits(monkeypatch):
    monkeypatch.setattr(fingerprints, "BLOCK", 128)
    rng = np.random.default_rng(0)
    bits = rng.random((300, fingerprints.BITS)) < 0.5
    copies = bits ^ (rng.random(bits.shape) < rng.uniform(0.33, 0.37, (300, 1)))  # around the cut
    correlations = np.cos(np.pi * (bits[:, None] != copies).mean(axis=2))
    expected = np.argwhere(correlations >= fingerprints.LEAST_CORRELATION).tolist()
    first, second = (list(map(bytes, np.packbits(each, axis=1))) for each in (bits, copies))
    assert sorted([a, b] for a, b, _ in fingerprints.near_duplicates(first, second)) == expected
    assert 100 < len(expected) < 200
