import numpy as np

from fundusflow.imaging.arrays import Image

MAX_ITERATIONS = 100


def kmeans(
    image: Image, clusters: int, step: int = 1, glints: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cluster, and the centres from darkest to brightest.

    Lloyd's algorithm runs on the histogram, in bins of `step` levels. It starts from colours
    spread evenly over the range of brightness, less the brightest share `glints` of the pixels,
    so every run gives the same answer.
    """
    pixels = np.atleast_3d(image).reshape(image.shape[0] * image.shape[1], -1)
    bins = (255 // step + 1,) * pixels.shape[1]
    codes = np.ravel_multi_index(tuple((pixels // step).T), bins)
    counts = np.bincount(codes)
    used = np.flatnonzero(counts)
    colours = np.transpose(np.unravel_index(used, bins)) * step + (step - 1) / 2

    brightness = colours.sum(axis=1)
    bright = np.quantile(brightness, 1 - glints, weights=counts[used], method="inverted_cdf")
    bands = np.linspace(brightness.min(), bright, clusters + 1)[1:-1]
    nearest = np.digitize(brightness, bands)
    for _ in range(MAX_ITERATIONS):
        members = (nearest == np.unique(nearest)[:, None]) * counts[used]
        centres = members @ colours / members.sum(axis=1, keepdims=True)
        centres = centres[np.argsort(centres.sum(axis=1))]
        previous, nearest = nearest, ((centres**2).sum(axis=1) - 2 * colours @ centres.T).argmin(1)
        if np.array_equal(previous, nearest):
            break
    cluster_of_code = np.zeros(len(counts), np.uint8)
    cluster_of_code[used] = nearest
    return cluster_of_code[codes].reshape(image.shape[:2]), centres
