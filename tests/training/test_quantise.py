import numpy as np
from torch import nn

from fundusflow.inference.int8 import INT8
from fundusflow.inference.network import Network
from fundusflow.inference.runner import load_network
from fundusflow.training.quantise import with_int8

IMAGES = np.random.default_rng(0).integers(256, size=(8, 16, 24, 3), dtype=np.uint8)


class Difference(Network):
    """Of red and green, each of which a first layer raises by `offset`."""

    def __init__(self):
        super().__init__()
        self.raising, self.subtracting = nn.Conv2d(3, 2, 1), nn.Conv2d(2, 1, 1, bias=False)

    def forward(self, images):
        return self.subtracting(self.raising(images.permute(0, 3, 1, 2) / 255).relu())


def weights(offset):
    return {
        "raising.weight": np.eye(2, 3, dtype=np.float32)[..., None, None],
        "raising.bias": np.full(2, offset, np.float32),
        "subtracting.weight": np.float32([[4, -4]])[..., None, None],
    }


def test_an_export_takes_other_shapes_and_needs_no_network():
    run = load_network(None, with_int8(Difference(), weights(0), IMAGES), "cpu")
    images = IMAGES[:3, :7, :9]
    expected = 4 * (images[..., 0] / 255 - images[..., 1] / 255)
    np.testing.assert_allclose(run(images)[:, 0], expected, atol=0.07)


def test_a_network_that_rounding_spoils_is_not_exported(capsys):
    assert INT8 not in with_int8(Difference(), weights(500), IMAGES)
    assert "CPUs will run it in torch" in capsys.readouterr().out
