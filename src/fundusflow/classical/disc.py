"""The optic disc by k-means and template matching."""

import cv2
import numpy as np

from fundusflow.classical.clustering import kmeans
from fundusflow.classical.settings import DiscSettings
from fundusflow.imaging.arrays import Image, Mask, Point, circle
from fundusflow.imaging.overlay import overlay


def find_disc(rgb: Image, field: Mask, settings: DiscSettings) -> tuple[Point, dict[str, Image]]:
    """The centre in a photograph of the settings' scale, and a picture of each step."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) * field
    cluster, centres = kmeans(grey, settings.clusters)
    quantised = centres[:, 0].round().astype(np.uint8)[cluster]

    half = settings.template // 2
    template = circle((2 * half + 1,) * 2, (half, half), settings.radius) * np.uint8(255)
    # Padding lets the template's centre reach a disc that lies at the rim.
    padded = np.pad(quantised, half)
    score = cv2.matchTemplate(padded, template, cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(score, field.view(np.uint8))[3]
    return (x, y), {
        "Grey": grey,
        "k-means": quantised,
        "Template": template,
        "Correlation": cv2.convertScaleAbs(score, alpha=127, beta=127),
        "Best match": overlay(rgb, {"disc": circle(field.shape, (x, y), settings.radius)}),
    }
