"""Lesions painted on scikit-image's retina."""

import cv2
import numpy as np

# What each lesion multiplies the retina by, its radius and its softness, in pixels.
LESIONS = {
    "ma": ((0.9, 0.62, 0.72), 3, 1.2),
    "he": ((0.8, 0.45, 0.55), 13, 2.5),
    "ex": ((1.15, 1.9, 1.1), 7, 1),
    "se": ((1.05, 1.45, 1.6), 20, 6),
}
PLACES = [(x, y) for y in range(520, 960, 105) for x in range(560, 1200, 90)]


def painted(retina, looks):
    """The retina with ragged spots of these kinds in turn, and the mask of each kind."""
    rng, rgb, masks = np.random.default_rng(0), retina.astype(np.float32), {}
    for index, (label, (colour, radius, softness)) in enumerate(looks.items()):
        cover = np.zeros(retina.shape[:2], np.float32)
        for place in PLACES[index :: len(looks)]:
            for x, y in rng.normal(place, radius * 0.8, (1 if radius < 5 else 7, 2)).astype(int):
                cv2.circle(cover, (x, y), radius if radius < 5 else radius // 2, 1, cv2.FILLED)
        masks[label] = cover > 0
        rgb *= 1 + cv2.GaussianBlur(cover, (0, 0), softness)[..., None] * np.subtract(colour, 1)
    return rgb.clip(0, 255).astype(np.uint8), masks
