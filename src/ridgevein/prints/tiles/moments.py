"""How lopsided and how spotty a tile's detail is, at three sizes.

Pores are sparse and bright, and debris is sparse and dark. Magnitudes cannot tell them apart.
"""

from itertools import pairwise

import cv2
import numpy as np

from ridgevein.core.jit import compiled
from ridgevein.core.stages import Array, Grey

_SIGMAS = (0.7, 1.4, 2.8)  # pixels at 500 dpi
_ROUNDING = 0.3  # a variance, so that a flat tile has no shape
_GAIN = 15  # to the spread of the other statistics


def band_moments(pixels: Grey, tiles: Array) -> Array:
    """For each tile, the skewness and then the kurtosis of each difference of Gaussians."""
    grey, count = pixels.astype(np.float32), tiles.max() + 1
    blurs = [grey, *(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _SIGMAS)]
    square, cube, fourth = np.stack(
        [_mean_powers(finer - coarser, tiles, count) for finer, coarser in pairwise(blurs)], axis=-1
    )
    variance = square + _ROUNDING
    shapes = np.tanh(cube / variance**1.5 / 2), np.log(fourth / variance**2 + 0.1) / 2
    return _GAIN * np.hstack(shapes, dtype=np.float32)


@compiled
def _mean_powers(band: Array, tiles: Array, count: int) -> Array:
    """The second to the fourth, of shape (3, tiles)."""
    sums = np.zeros((4, count))
    for row in range(len(band)):
        area = square = cube = fourth = 0.0
        for column, tile in enumerate(tiles[row]):
            if tile < 0:
                continue
            value = band[row, column]
            area, square = area + 1, square + value**2
            cube, fourth = cube + value**3, fourth + value**4
            if column + 1 == band.shape[1] or tiles[row, column + 1] != tile:
                for power, total in enumerate((area, square, cube, fourth)):
                    sums[power, tile] += total
                area = square = cube = fourth = 0.0
    return sums[1:] / sums[0]
