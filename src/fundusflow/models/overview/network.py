from fundusflow.imaging.arrays import in_square
from fundusflow.imaging.normalise import RETINA_COLOUR, even_contrast, normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.network import IMAGENET_CONTRAST, run_on
from fundusflow.models.overview.settings import VIEW
from fundusflow.models.signs import SignNetwork
from fundusflow.targets import GRADES

PART = "overview"  # of a model file


def overview_network() -> SignNetwork:
    """Its outputs ask: is the retinopathy at least mild, moderate, severe and proliferative?"""
    return SignNetwork(GRADES["grade"].classes[1:], IMAGENET_CONTRAST)


def overview(network: SignNetwork, photograph: Photograph) -> tuple[float, ...]:
    """The four logits."""
    rgb, field, _ = normalise(photograph, VIEW)
    image = in_square(even_contrast(rgb, field), VIEW.diameter, RETINA_COLOUR)
    return tuple(run_on(network, image[None])[0].tolist())
