"""The overview as a part of a lesion model."""

from typing import TYPE_CHECKING

from fundusflow.imaging.arrays import in_square
from fundusflow.imaging.normalise import RETINA_COLOUR, even_contrast, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.runner import Run
from fundusflow.models.overview.settings import VIEW
from fundusflow.targets import GRADES

if TYPE_CHECKING:
    from fundusflow.models.signs import SignNetwork

PART = "overview"  # of a model file


def build() -> "SignNetwork":
    """Its outputs ask: is the retinopathy at least mild, moderate, severe and proliferative?"""
    from fundusflow.inference.network import IMAGENET_CONTRAST
    from fundusflow.models.signs import SignNetwork

    return SignNetwork(GRADES["grade"].classes[1:], IMAGENET_CONTRAST)


def overview(run: Run, photograph: Photograph) -> tuple[float, ...]:
    """The logits from moderate on. So coarse a view cannot tell a microaneurysm from dust."""
    rgb, field, _ = normalise(photograph, VIEW)
    # Hazy cameras see more healthy eyes in one dataset, and contrast must not pass for disease.
    image = in_square(even_contrast(rgb, field), VIEW.diameter, RETINA_COLOUR)
    return tuple(run(image[None])[0, 1:].tolist())
