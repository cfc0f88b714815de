"""The saliency map: the Shannon entropy of the grey levels around each pixel."""

import numpy as np

from hepar.methods.kernels import kernel
from hepar.volume import Array


def entropy(image: Array, window: int) -> Array:
    """In bits, over 256 levels from 0 to 1, in an odd square `window` on each slice."""
    levels = np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8, order="C")
    counts = np.arange(window**2 + 2)
    terms = counts * np.log2(np.maximum(counts, 1))
    return _slide(levels, window // 2, terms)


@kernel
def _slide(levels: Array, reach: int, terms: Array) -> Array:
    """With n pixels and c in each level, the entropy is (n log n − Σ c log c) / n."""
    depth, height, width = levels.shape
    bits = np.empty(levels.shape, np.float32)
    histogram = np.zeros(256, np.uint32)
    for z in range(depth):
        for y in range(height):
            band = levels[z, max(y - reach, 0) : y + reach + 1]
            histogram[:] = 0
            pixels, total = 0, 0.0
            for x in range(-reach, width):
                for column, change in ((x - reach - 1, -1), (x + reach, 1)):
                    if 0 <= column < width:
                        for level in band[:, column]:
                            before = histogram[level]
                            histogram[level] = before + change
                            total += terms[histogram[level]] - terms[before]
                        pixels += change * len(band)
                if x >= 0:
                    bits[z, y, x] = (terms[pixels] - total) / pixels
    return bits
