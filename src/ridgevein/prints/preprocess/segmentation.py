"""Foreground masks for 500 dpi prints."""

from functools import lru_cache

import cv2
import numpy as np

from ridgevein.core.jit import compiled
from ridgevein.core.stages import Array, Grey, Mask
from ridgevein.prints.preprocess.orientation import gradients, lengths

# FDB's parameters, with the names that Thai, Huckemann and Gottschlich (2016) give them.
_DIRECTIONS = 16  # L
_HILBERT_ORDER = 20  # n
_LOW, _HIGH = 0.3, 1.0  # omega_L, omega_H, in radians a pixel
_BUTTERWORTH_ORDER = 2  # gamma
_SHRINKAGE = 0.06  # C
_BLOCK = 9  # s
_BLOCK_DIVISOR = 5  # t
_VOTES = 6  # b
_MARGIN = 8


def fdb_mask(pixels: Grey) -> Mask:
    """Factorised directional bandpass segmentation: the convex hull of the ridge texture."""
    texture = _ridge_texture(pixels)
    white = (texture >= _SHRINKAGE * texture.max()).view(np.uint8)
    border = cv2.BORDER_CONSTANT
    counts = cv2.boxFilter(white, -1, (_BLOCK, _BLOCK), normalize=False, borderType=border)
    vote = np.pad(counts > _BLOCK**2 // _BLOCK_DIVISOR, _BLOCK).view(np.uint8)
    vote = vote[: -2 * _BLOCK] + vote[_BLOCK:-_BLOCK] + vote[2 * _BLOCK :]
    vote = vote[:, : -2 * _BLOCK] + vote[:, _BLOCK:-_BLOCK] + vote[:, 2 * _BLOCK :]
    mask = np.zeros(pixels.shape, np.uint8)
    if (outline := _largest_outline((vote >= _VOTES).view(np.uint8))) is not None:
        cv2.fillConvexPoly(mask, cv2.convexHull(outline), 1)
    return mask.view(bool)


def gradient_mask(pixels: Grey) -> Mask:
    """Gradient-magnitude segmentation (Cappelli's GMFS)."""
    magnitude = lengths(*gradients(pixels))
    threshold = 0.2 * np.percentile(magnitude, 95)
    mask = (cv2.GaussianBlur(magnitude, (0, 0), 13 / 3) > threshold).view(np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    mask = _fill_largest(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, cross, iterations=6))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, cross, iterations=12, borderValue=0)
    return _fill_largest(mask).view(bool)


def _largest_outline(mask: Array) -> Array | None:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(outlines, key=cv2.contourArea, default=None)


def _fill_largest(mask: Array) -> Array:
    filled = np.zeros_like(mask)
    if (outline := _largest_outline(mask)) is not None:
        cv2.drawContours(filled, [outline], 0, 1, cv2.FILLED)
    return filled


def _ridge_texture(pixels: Grey) -> Array:
    """Analyse into directional bands, shrink them, and synthesise.

    The bands end near 1 radian a pixel, so half the resolution holds them. They are also real,
    so two directions share each complex transform.
    """
    height, width = pixels.shape
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REFLECT)
    half = cv2.resize(even.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    rows, columns = (_fast_length(side + 2 * _MARGIN) for side in half.shape)
    below, right = rows - half.shape[0] - _MARGIN, columns - half.shape[1] - _MARGIN
    padded = cv2.copyMakeBorder(half, _MARGIN, below, _MARGIN, right, cv2.BORDER_REFLECT)
    filters, unblur = _half_resolution_filters(rows, columns)

    spectrum = _fft((padded - padded.mean()).astype(np.complex64)) * unblur
    bands = [_fft(spectrum * pair, inverse=True) for pair in filters]
    beta = np.float32(_SHRINKAGE * max(band.view(np.float32).max() for band in bands))
    total = np.zeros_like(spectrum)
    for band, pair in zip(bands, filters, strict=True):
        _soft_threshold(band.view(np.float32).ravel(), beta)
        total += np.multiply(_fft(band), pair.conj(), out=band)
    texture = _fft(total, inverse=True).real[_MARGIN:-below, _MARGIN:-right]
    return cv2.resize(texture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)[:height, :width]


def _fast_length(length: int) -> int:
    return 8 * cv2.getOptimalDFTSize(-(-length // 8))


def _fft(values: Array, inverse: bool = False) -> Array:
    """An unscaled 2-D transform that overwrites its complex64 input."""
    parts = values.view(np.float32).reshape(*values.shape, 2)
    cv2.dft(parts, parts, cv2.DFT_INVERSE if inverse else 0)
    return values


@lru_cache(maxsize=4)
def _half_resolution_filters(rows: int, columns: int) -> tuple[Array, Array]:
    """Directions in pairs, P_2k + i P_2k+1, and the gain that undoes the 2x2 averaging."""
    wy = np.pi * np.fft.fftfreq(rows).astype(np.float32)[:, None]
    wx = np.pi * np.fft.fftfreq(columns).astype(np.float32)
    warped = 2 * np.tan(np.maximum(abs(wx), abs(wy)) / 2)
    passed = (warped * (_HIGH - _LOW)) ** (2 * _BUTTERWORTH_ORDER)
    stopped = (warped**2 - _LOW * _HIGH) ** (2 * _BUTTERWORTH_ORDER)
    directions = np.linspace(0, np.pi, _DIRECTIONS, endpoint=False, dtype=np.float32)
    # The floor keeps every product clear of denormal numbers, which are slow.
    alignment = np.maximum(abs(np.cos(np.arctan2(wy, wx) - directions[:, None, None])), 0.25)
    filters = np.sqrt(passed / (passed + stopped)) * alignment**_HILBERT_ORDER
    unblur = 1 / (np.cos(wx / 2) * np.cos(wy / 2) * rows * columns)
    return filters[0::2] + 1j * filters[1::2], unblur


@compiled
def _soft_threshold(values: Array, beta: np.float32) -> None:
    for index in range(len(values)):
        values[index] -= min(max(values[index], -beta), beta)
