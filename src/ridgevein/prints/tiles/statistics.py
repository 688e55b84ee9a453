"""What the aligned DCT coefficients of a print look like, tile by tile."""

from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

import cv2
import numpy as np

from ridgevein.core import simd
from ridgevein.core.jit import compiled
from ridgevein.core.stages import Array, Grey, Mask, Prepared
from ridgevein.prints.ccp.descriptor import dct_filters
from ridgevein.prints.patches import FilterBank, aligned_rows, filter_bank
from ridgevein.prints.signs import ZERO

Statistic = Literal["signs", "magnitudes", "clipping"]

# Frequencies (across, along) the ridge. Each set of eight signs makes one pattern.
_COARSE = [(0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2)]  # of the 3x3 DCT
_FINE = [(0, 3), (0, 4), (2, 2), (2, 3), (3, 0), (3, 2), (3, 3), (4, 0)]  # of the 5x5 DCT
_ENDS = [(0, 3), (0, 4), (1, 0), (2, 0), (3, 0), (3, 3), (4, 0), (4, 4)]  # of the same
_PATTERNS = 64  # that remain of 256 when mirror images are merged
_MAGNITUDE_FLOOR = np.float32(0.5)  # grey levels; about the rounding of 8-bit pixels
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


class _Detail(NamedTuple):
    """How closely a print is looked at."""

    larger: tuple[tuple[int, ...], ...]  # frequencies of the 5x5 DCT, after all of the 3x3 one
    sign_sets: int
    first_magnitude: int
    angle_step: int  # with fewer angles, their kernels stay in the processor's cache
    zone_step: int


_OTHERS = [each for each in product(range(5), repeat=2) if any(each) and each not in _FINE]
_DETAILS = {16: _Detail((*_ENDS,), 1, 0, 8, 2), 32: _Detail((*_FINE, *_OTHERS), 2, 8, 1, 1)}


class Tiles(NamedTuple):
    """One row for each tile that is nearly as full of foreground as the fullest."""

    statistics: dict[Statistic, Array]
    fullness: Array
    """1, except for the tiles of a mask too small to fill any."""
    places: Array
    """The row and column of each tile in the grid."""


def tile_statistics(image: Prepared, side: int, levels: int, zoned: bool, filters: int) -> Tiles:
    """Cut the foreground into tiles, and measure each.

    Level 0 is the image itself, and each further one is half the last. `side` is in pixels at
    500 dpi.
    """
    scale, detail = image.scale, _DETAILS[filters]
    reduced, mask = _shrunk(image.pixels, scale), _shrunk_mask(image.mask, scale)
    tiles, places, areas = _tile_numbers(_without_rim(mask), side)
    count, zones = len(areas), _ZONES if zoned else 1
    cells = tiles * zones
    if zoned:
        cells += ridge_zones(reduced, mask, detail.zone_step)

    signs, magnitudes = [], []
    for level in range(levels):
        patterns, logs = _summaries(*_at_level(image, cells, 1 << level), count, zones, detail)
        # Smaller images give a tile too few patches for so many bins.
        signs += list(patterns[: max(2 - level, 0)])
        magnitudes.append(logs)
    statistics: dict[Statistic, Array] = {
        "signs": np.hstack(signs),
        "magnitudes": np.hstack(magnitudes),
        "clipping": _clipping(image.pixels[::scale, ::scale], tiles, areas),
    }
    fullness = np.minimum(areas / _FULL_ENOUGH / side**2, 1)
    return Tiles(statistics, fullness, places)


def ridge_zones(pixels: Grey, mask: Mask, step: int = 1) -> Array:
    """0 on ridges, 2 in valleys and 1 between, judged by the masked pixels alone.

    Local means are taken at every `step` pixels.
    """
    weights, grey = mask.astype(np.float32), pixels.astype(np.float32)

    def blurred(values: Array) -> Array:
        return cv2.GaussianBlur(_shrunk(values, step), (0, 0), _ZONE_SIGMA / step)

    total = blurred(weights) + 1e-6

    def local_mean(values: Array) -> Array:
        means = cv2.resize(blurred(values * weights) / total, None, fx=step, fy=step)
        return means[: len(mask), : mask.shape[1]]

    relief = cv2.GaussianBlur((grey - local_mean(grey)) * weights, (0, 0), 0.7)
    edge = _ZONE_EDGE * (np.sqrt(local_mean(relief * relief)) + 1)
    return (relief > -edge).view(np.uint8) + (relief > edge)


def _without_rim(mask: Mask) -> Mask:
    """Where patches see only foreground; the whole of a mask that is mostly rim."""
    square = np.ones((2 * RIM + 1,) * 2, np.uint8)
    inner = cv2.erode(mask.astype(np.uint8), square, borderValue=0).view(bool)
    return inner if 3 * np.count_nonzero(inner) >= np.count_nonzero(mask) else mask


def _shrunk(pixels: Array, factor: int) -> Array:
    """The mean of each block, with the last row and column repeated to fill theirs."""
    if factor == 1:
        return pixels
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
    edges = (np.searchsorted(each, range(each[-1] + 2)) for each in (rows, columns))
    areas = np.diff(np.diff(cv2.integral(mask.view(np.uint8))[np.ix_(*edges)]), axis=0)
    kept = areas >= _FULL_ENOUGH * areas.max()
    grid = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1).astype(np.int32)
    numbers = grid.take(columns, axis=1).take(rows, axis=0)
    numbers[~mask] = -1
    return numbers, np.argwhere(kept), areas[kept]


def _at_level(image: Prepared, cells: Array, factor: int) -> tuple[Prepared, Array]:
    """The image shrunk by a factor, masked to the patches to take, and each pixel's cell."""
    pixels = _shrunk(image.pixels, factor)
    rows, columns = (
        np.minimum(np.arange(length) * factor + factor // 2, full - 1)
        for length, full in zip(pixels.shape, image.mask.shape, strict=True)
    )
    cells = _sampled(cells, rows // image.scale, columns // image.scale)
    # Above 500 dpi, a tile takes no more patches than at it.
    step, taken = max(image.scale // factor, 1), np.zeros(pixels.shape, bool)
    taken[::step, ::step] = cells[::step, ::step] >= 0
    return Prepared(pixels, taken, _sampled(image.angles(), rows, columns)), cells


def _sampled(plane: Array, rows: Array, columns: Array) -> Array:
    if plane.shape == (len(rows), len(columns)):
        return plane
    return plane.take(rows, axis=0).take(columns, axis=1)


def _summaries(
    image: Prepared, cells: Array, tiles: int, zones: int, detail: _Detail
) -> tuple[Array, Array]:
    """By tile and then zone: the histograms of sign patterns, and the mean log magnitudes."""
    bank = _bank(detail)
    patterns = np.zeros((detail.sign_sets, tiles * zones, _PATTERNS), np.float32)
    products = np.ones((tiles * zones, bank.filters), np.float32)
    exponents = np.zeros(products.shape, np.int32)
    for positions, rows in aligned_rows(image, bank):
        _tally((patterns, products, exponents), cells.take(positions), rows, _merged_mirrors())

    logs = (exponents * np.log(2) + np.log(products))[:, detail.first_magnitude :]
    logs = logs.astype(np.float32).reshape(tiles, zones, -1)
    in_zone = patterns[0].sum(axis=1).reshape(tiles, zones, 1)
    in_tile = np.maximum(in_zone.sum(axis=1), 1)
    # A zone with few pixels leans on its tile's mean.
    prior = _PRIOR_PIXELS * logs.sum(axis=1) / in_tile
    means = (logs + prior[:, None]) / (in_zone + _PRIOR_PIXELS)
    shares = patterns.reshape(len(patterns), tiles, -1) / in_tile
    return _PATTERN_GAIN * np.sqrt(shares), means.reshape(tiles, -1)


def _clipping(pixels: Grey, tiles: Array, areas: Array) -> Array:
    """How much of each tile is black, and how much white: there the sensor records no texture."""
    clipped = pixels < _CLIPPED, pixels > 255 - _CLIPPED
    counts = [np.bincount(tiles[each] + 1, minlength=len(areas) + 1)[1:] for each in clipped]
    return (_CLIPPING_GAIN * np.sqrt(counts / areas)).T.astype(np.float32)


@lru_cache(maxsize=2)
def _bank(detail: _Detail) -> FilterBank:
    """The 3x3 DCT without its mean, then some frequencies of the 5x5 DCT."""
    small = np.pad(dct_filters(3), ((0, 0), (1, 1), (1, 1)))[np.dot(_COARSE, (3, 1))]
    large = dct_filters(5)[np.dot(detail.larger, (5, 1))]
    return filter_bank(np.concatenate([small, large]), detail.angle_step)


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
def _tally(totals: tuple[Array, Array, Array], owners: Array, rows: Array, merged: Array) -> None:
    """Magnitudes are multiplied up, with the powers of two kept apart, to spare the logarithms."""
    patterns, products, exponents = totals
    width = rows.shape[1]
    for n in range(len(owners)):
        cell = np.uint32(owners[n])
        signs = simd.exceeding(simd.load(rows, n * width), np.float32(ZERO))
        for part in range(len(patterns)):
            patterns[part, cell, merged[part, np.uint8(signs >> (8 * part))]] += 1
        for lane in range(0, width, simd.WIDTH):
            sizes = simd.magnitudes(simd.load(rows, n * width + lane), _MAGNITUDE_FLOOR)
            simd.multiply_into(products, exponents, cell * width + lane, sizes)
