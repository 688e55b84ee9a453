"""Linear filters on patches that are turned to follow the ridges.

Turning a patch bilinearly and filtering it are both linear, so for one angle they fold into one
kernel on the image's own pixels. No patch is ever resampled.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ridgevein.core import simd
from ridgevein.core.jit import compiled
from ridgevein.core.stages import Array, Prepared
from ridgevein.prints.preprocess.orientation import ANGLES

# Responses are produced in pieces that stay in the processor's cache.
_PIECE = 2000


class FilterBank(NamedTuple):
    """For each angle, the image pixels that a turned patch touches and their weights."""

    filters: int
    reach: int
    step: int  # so many steps of the orientation share one angle
    taps: Array  # how many are in use at each angle
    rows: Array  # (angles, taps)
    columns: Array
    weights: Array  # (angles, groups of filters, taps, lanes)


def filter_bank(filters: Array, step: int = 1) -> FilterBank:
    """Fold filters of shape (count, size, size), rows along the ridge, into turned kernels."""
    return _fold(np.asarray(filters, np.float32).tobytes(), filters.shape[-1], step)


@lru_cache(maxsize=8)
def _fold(packed: bytes, size: int, step: int) -> FilterBank:
    filters = np.frombuffer(packed, np.float32).reshape(-1, size, size)
    padded = np.pad(filters, ((0, -len(filters) % simd.WIDTH), (0, 0), (0, 0)))
    groups = padded.reshape(-1, simd.WIDTH, size, size).transpose(0, 2, 3, 1).copy()
    reach = int(size // 2 * np.sqrt(2)) + 1
    return FilterBank(len(filters), reach, step, *_turned_kernels(groups, reach, step))


@compiled
def _turned_kernels(groups: Array, reach: int, step: int) -> tuple[Array, Array, Array, Array]:
    size, side = groups.shape[1], 2 * reach + 1
    count, most = ANGLES // step, (size + 3) ** 2
    taps = np.zeros(count, np.int64)
    rows, columns = np.zeros((count, most), np.uint32), np.zeros((count, most), np.uint32)
    weights = np.zeros((count, len(groups), most, simd.WIDTH), np.float32)
    for angle in range(count):
        turn = (angle * step + (step - 1) / 2) * np.pi / ANGLES
        cos, sin = np.cos(turn), np.sin(turn)
        tap_at = np.full((side, side), -1)
        for v, u in np.ndindex(size, size):
            x = (u - size // 2) * cos - (v - size // 2) * sin + reach
            y = (u - size // 2) * sin + (v - size // 2) * cos + reach
            for row in (int(y), int(y) + 1):
                for column in (int(x), int(x) + 1):
                    share = np.float32((1 - abs(y - row)) * (1 - abs(x - column)))
                    if tap_at[row, column] < 0:
                        tap_at[row, column] = tap = taps[angle]
                        rows[angle, tap], columns[angle, tap] = row, column
                        taps[angle] += 1
                    for group in range(len(groups)):
                        kernel, values = weights[angle, group, tap_at[row, column]], groups[group]
                        for lane in range(simd.WIDTH):
                            kernel[lane] += share * values[v, u, lane]
    return taps, rows, columns, weights


def aligned_rows(
    image: Prepared, bank: FilterBank, positions: Array | None = None
) -> Iterator[tuple[Array, Array]]:
    """Filter the aligned patch at each flat position (default: all the foreground).

    Yields pieces (positions, a row of responses for each), ordered by angle. Rows are padded to
    whole groups of filters. The image is mirrored at its borders.
    """
    if positions is None:
        positions = np.flatnonzero(image.mask)
    angles = image.angles().ravel() // bank.step
    positions = _sort_by_angle(positions, angles)
    padded = cv2.copyMakeBorder(image.pixels, *[bank.reach] * 4, cv2.BORDER_REFLECT)
    offsets = bank.rows * padded.shape[1] + bank.columns
    flat, width = padded.astype(np.float32).ravel(), image.mask.shape[1]
    for start in range(0, len(positions), _PIECE):
        piece = positions[start : start + _PIECE]
        yield piece, _filter(flat, piece, angles, width, offsets, bank)


def aligned_responses(
    image: Prepared, bank: FilterBank, positions: Array | None = None
) -> Iterator[tuple[Array, Array]]:
    """The same, with responses of shape (filters, positions)."""
    for piece, rows in aligned_rows(image, bank, positions):
        yield piece, cv2.transpose(rows[:, : bank.filters])


@compiled
def _sort_by_angle(positions: Array, angles: Array) -> Array:
    starts = np.zeros(ANGLES + 1, np.int64)
    for position in positions:
        starts[angles[position] + 1] += 1
    starts = np.cumsum(starts)
    ordered = np.empty_like(positions)
    for position in positions:
        ordered[starts[angles[position]]] = position
        starts[angles[position]] += 1
    return ordered


@compiled
def _filter(
    flat: Array, positions: Array, angles: Array, width: int, offsets: Array, bank: FilterBank
) -> Array:
    weights = bank.weights
    _, groups, most, _ = weights.shape
    responses = np.empty((len(positions), groups * simd.WIDTH), np.float32)
    margins = (positions.astype(np.uint32) // np.uint32(width)) * 2 * bank.reach
    corners = (positions + margins).astype(np.uint64)
    first = 0
    while first < len(positions):
        # Five pixels of one angle share each load of weights; with more, AVX2 would run out of
        # registers. A short run repeats its last pixel.
        angle, last = angles[positions[first]], first
        while last < min(first + 4, len(positions) - 1) and angles[positions[last + 1]] == angle:
            last += 1
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last), last
        p0, p1, p2 = corners[rows[0]], corners[rows[1]], corners[rows[2]]
        p3, p4 = corners[rows[3]], corners[rows[4]]
        for group in range(groups):
            s0 = s1 = s2 = s3 = s4 = simd.zeros()
            for tap in range(bank.taps[angle]):
                kernel = simd.load(weights, ((angle * groups + group) * most + tap) * simd.WIDTH)
                offset = offsets[angle, tap]
                s0 = simd.multiply_add(s0, kernel, flat[p0 + offset])
                s1 = simd.multiply_add(s1, kernel, flat[p1 + offset])
                s2 = simd.multiply_add(s2, kernel, flat[p2 + offset])
                s3 = simd.multiply_add(s3, kernel, flat[p3 + offset])
                s4 = simd.multiply_add(s4, kernel, flat[p4 + offset])
            for pixel, total in enumerate((s0, s1, s2, s3, s4)):
                simd.store(responses, (rows[pixel] * groups + group) * simd.WIDTH, total)
        first = last + 1
    return responses
