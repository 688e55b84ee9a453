"""What the aligned DCT coefficients of a print look like, tile by tile."""

from functools import lru_cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from ridgevein.core import simd
from ridgevein.core.jit import compiled
from ridgevein.core.stages import Array, Grey, Mask, Prepared
from ridgevein.prints.ccp.descriptor import dct_filters
from ridgevein.prints.patches import aligned_rows, filter_bank
from ridgevein.prints.signs import ZERO
from ridgevein.prints.tiles.moments import band_moments

Statistic = Literal["signs", "magnitudes", "clipping", "moments"]

# Frequencies (across, along) the ridge. Each set of eight signs makes one pattern.
_COARSE = [(0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2)]  # of the 3x3 DCT
_FINE = [(0, 3), (0, 4), (2, 2), (2, 3), (3, 0), (3, 2), (3, 3), (4, 0)]  # of the 5x5 DCT
_PATTERNS = 64  # that remain of 256 when mirror images are merged
_MAGNITUDES = 24
_MAGNITUDE_FLOOR = np.float32(0.5)  # grey levels; about the rounding of 8-bit pixels
_FACTORS = 64  # magnitudes whose product a double can hold
_ZONES = 3
_ZONE_EDGE = 0.6  # local deviations from the local mean
_ZONE_SIGMA = 4.0  # pixels at 500 dpi
_PRIOR_PIXELS = 5
_CLIPPED = 16  # grey levels from black or white
# These bring the spread of the shares' square roots near to that of the log magnitudes.
_PATTERN_GAIN, _CLIPPING_GAIN = 15, 3
# In pixels at 500 dpi. Patches reach past their centre, and masks past the print's edge.
RIM = 16
_FULL_ENOUGH = 0.6


class Tiles(NamedTuple):
    """One row for each tile that is nearly as full of foreground as the fullest."""

    statistics: dict[Statistic, Array]
    fullness: Array
    """1, except for the tiles of a mask too small to fill any."""
    places: Array
    """The row and column of each tile in the grid."""


def tile_statistics(image: Prepared, side: int, levels: int, zoned: bool) -> Tiles:
    """Cut the foreground into tiles, and measure each.

    Level 0 is the image itself, and each further one is half the last. `side` is in pixels at
    500 dpi.
    """
    scale = image.scale
    reduced, mask = _shrunk(image.pixels, scale), _shrunk_mask(image.mask, scale)
    tiles, places, areas = _tile_numbers(_without_rim(mask), side)
    count, zones = len(areas), _ZONES if zoned else 1
    cells = tiles * zones
    if zoned:
        cells += ridge_zones(reduced, mask)

    signs, magnitudes = [], []
    for level in range(levels):
        patterns, logs = _summaries(*_at_level(image, cells, 1 << level), count, zones)
        # Smaller images give a tile too few patches for so many bins.
        signs += list(patterns[: max(2 - level, 0)])
        magnitudes.append(logs)
    statistics: dict[Statistic, Array] = {
        "signs": np.hstack(signs),
        "magnitudes": np.hstack(magnitudes),
        "clipping": _clipping(image.pixels[::scale, ::scale], tiles, areas),
        "moments": band_moments(reduced, tiles),
    }
    fullness = np.minimum(areas / _FULL_ENOUGH / side**2, 1)
    return Tiles(statistics, fullness, places)


def ridge_zones(pixels: Grey, mask: Mask) -> Array:
    """0 on ridges, 2 in valleys and 1 between, judged by the masked pixels alone."""
    weights, grey = mask.astype(np.float32), pixels.astype(np.float32)
    total = cv2.GaussianBlur(weights, (0, 0), _ZONE_SIGMA) + 1e-6

    def local_mean(values: Array) -> Array:
        return cv2.GaussianBlur(values * weights, (0, 0), _ZONE_SIGMA) / total

    relief = cv2.GaussianBlur((grey - local_mean(grey)) * weights, (0, 0), 0.7)
    edge = _ZONE_EDGE * (np.sqrt(local_mean(relief * relief)) + 1)
    return (relief > -edge).view(np.uint8) + (relief > edge)


def _without_rim(mask: Mask) -> Mask:
    """Where patches see only foreground; the whole of a mask that is mostly rim."""
    square = np.ones((2 * RIM + 1,) * 2, np.uint8)
    inner = cv2.erode(mask.astype(np.uint8), square, borderValue=0).view(bool)
    return inner if 3 * np.count_nonzero(inner) >= np.count_nonzero(mask) else mask


def _shrunk(pixels: Grey, factor: int) -> Grey:
    """The mean of each block, with the last row and column repeated to fill theirs."""
    below, right = (-length % factor for length in pixels.shape)
    padded = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _shrunk_mask(mask: Mask, factor: int) -> Mask:
    return _shrunk(mask * np.uint8(255), factor) > 0


def _tile_numbers(mask: Mask, side: int) -> tuple[Array, Array, Array]:
    """Each pixel's tile or -1; each tile's place and area. The grid starts at the mask's corner."""
    left, top, _, _ = cv2.boundingRect(mask.view(np.uint8))
    rows, columns = (
        ((np.arange(length, dtype=np.int32) + -start % side) // side)
        for length, start in zip(mask.shape, (top, left), strict=True)
    )
    tiles = rows[:, None] * (columns[-1] + 1) + columns
    areas = np.bincount(tiles[mask], minlength=tiles[-1, -1] + 1)
    kept = areas >= _FULL_ENOUGH * areas.max()
    numbers = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32).take(tiles)
    return np.where(mask, numbers, -1), np.argwhere(kept.reshape(rows[-1] + 1, -1)), areas[kept]


def _at_level(image: Prepared, cells: Array, factor: int) -> tuple[Prepared, Array]:
    """The image shrunk by a factor, masked to the patches to take, and each pixel's cell."""
    pixels = _shrunk(image.pixels, factor)
    rows, columns = (
        np.minimum(np.arange(length) * factor + factor // 2, full - 1)
        for length, full in zip(pixels.shape, image.mask.shape, strict=True)
    )
    cells = cells.take(rows // image.scale, axis=0).take(columns // image.scale, axis=1)
    # Above 500 dpi, a tile takes no more patches than at it.
    step, taken = max(image.scale // factor, 1), np.zeros(pixels.shape, bool)
    taken[::step, ::step] = cells[::step, ::step] >= 0
    angles = image.angles().take(rows, axis=0).take(columns, axis=1)
    return Prepared(pixels, taken, angles), cells


def _summaries(image: Prepared, cells: Array, tiles: int, zones: int) -> tuple[Array, Array]:
    """By tile and then zone: both histograms of sign patterns, and the mean log magnitudes."""
    patterns = np.zeros((2, tiles * zones, _PATTERNS), np.float32)
    sums, products = np.zeros((tiles * zones, _MAGNITUDES)), np.ones((tiles * zones, _MAGNITUDES))
    totals = patterns, sums, products, np.zeros(len(sums), np.uint32)
    for positions, rows in aligned_rows(image, filter_bank(_filters())):
        _tally(totals, cells.take(positions), rows, _merged_mirrors())

    logs = (sums + np.log(products)).astype(np.float32).reshape(tiles, zones, -1)
    in_zone = patterns[0].sum(axis=1).reshape(tiles, zones, 1)
    in_tile = np.maximum(in_zone.sum(axis=1), 1)
    # A zone with few pixels leans on its tile's mean.
    prior = _PRIOR_PIXELS * logs.sum(axis=1) / in_tile
    means = (logs + prior[:, None]) / (in_zone + _PRIOR_PIXELS)
    shares = patterns.reshape(2, tiles, -1) / in_tile
    return _PATTERN_GAIN * np.sqrt(shares), means.reshape(tiles, -1)


def _clipping(pixels: Grey, tiles: Array, areas: Array) -> Array:
    """How much of each tile is black, and how much white: there the sensor records no texture."""
    clipped = pixels < _CLIPPED, pixels > 255 - _CLIPPED
    counts = [np.bincount(tiles[each] + 1, minlength=len(areas) + 1)[1:] for each in clipped]
    return (_CLIPPING_GAIN * np.sqrt(counts / areas)).T.astype(np.float32)


@lru_cache(maxsize=1)
def _filters() -> Array:
    """The 3x3 DCT, then the 5x5 DCT with _FINE first; both without their mean."""
    small = np.pad(dct_filters(3), ((0, 0), (1, 1), (1, 1)))[np.dot(_COARSE, (3, 1))]
    fine = np.dot(_FINE, (5, 1))
    return np.concatenate([small, dct_filters(5)[[*fine, *np.setdiff1d(range(1, 25), fine)]]])


@lru_cache(maxsize=1)
def _merged_mirrors() -> Array:
    """For both sets of signs, the pattern of each code. Mirroring negates the odd frequencies."""
    codes, tables = np.arange(256), []
    for frequencies in (_COARSE, _FINE):
        across, along = (1 << np.arange(8)) @ (np.array(frequencies) % 2)
        least = np.min([codes ^ flip for flip in (0, across, along, across ^ along)], axis=0)
        tables.append(np.unique(least, return_inverse=True)[1])
    return np.array(tables, np.uint8)


@compiled
def _tally(
    totals: tuple[Array, Array, Array, Array], owners: Array, rows: Array, merged: Array
) -> None:
    """Magnitudes are multiplied up, so that only one in _FACTORS costs a logarithm."""
    patterns, logs, products, factors = totals
    for n in range(len(owners)):
        cell = np.uint32(owners[n])
        signs = simd.exceeding(simd.load(rows, n * rows.shape[1]), np.float32(ZERO))
        patterns[0, cell, merged[0, signs & np.uint32(255)]] += 1
        patterns[1, cell, merged[1, signs >> np.uint32(8)]] += 1
        for k in range(_MAGNITUDES):
            products[cell, k] *= abs(rows[n, 8 + k]) + _MAGNITUDE_FLOOR
        factors[cell] += 1
        if factors[cell] % _FACTORS == 0:
            for k in range(_MAGNITUDES):
                logs[cell, k] += np.log(products[cell, k])
                products[cell, k] = 1
