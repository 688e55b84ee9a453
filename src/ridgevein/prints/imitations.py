"""Live prints made to look like spoofs, each in one of the ways in which a cast fails.

They keep the sensor's own blur and noise, so that a detector must learn the skin.
"""

import cv2
import numpy as np

from ridgevein.core.degrade import grainy_noise, rounded
from ridgevein.core.stages import Array, Grey


def imitated_cast(pixels: Grey, scale: int, rng: np.random.Generator) -> Grey:
    """The same ridges, flat and hard-edged, as from a material that loses the skin's texture."""
    smooth = _blurred(pixels, rng.uniform(0.8, 1.4) * scale)
    dark, light = _envelope(pixels, scale)
    if rng.random() < 0.5:  # wet materials couple with the glass better than skin does
        dark = dark * rng.uniform(0.3, 1) - rng.uniform(0, 0.1) * (light - dark)
    relief = smooth - _local(smooth, scale)
    relief = relief / (np.sqrt(_local(relief**2, scale).clip(0)) + 1) + rng.uniform(-0.6, 0.3)
    lightness = (0.5 + rng.uniform(0.4, 1.5) * relief).clip(0, 1)
    cast = _blurred(dark + (light - dark) * lightness, rng.uniform(0.4, 0.8) * scale**0.5)
    noise = grainy_noise(cast.shape, rng.uniform(0.3, 0.8), rng) * rng.uniform(0, 3)
    return rounded(cast + noise * ((cast > 0) & (cast < 254)))


def with_debris(pixels: Grey, scale: int, rng: np.random.Generator) -> Grey:
    """A rough surface also touches the glass in the valleys, and frays the ridges' edges."""
    heights = grainy_noise(pixels.shape, rng.uniform(0.6, 1.2) * scale, rng) - rng.uniform(1, 2.2)
    touching = _blurred((1.5 * heights).clip(0, 1), 0.5 * scale**0.5)
    return rounded(pixels - touching * (pixels - _envelope(pixels, scale)[0]).clip(0))


def without_pores(pixels: Grey, scale: int, rng: np.random.Generator) -> Grey:
    """A mould is too coarse for the smallest pits."""
    side, calm = 2 * round(rng.uniform(1, 1.8) * scale) + 1, _blurred(pixels, 0.5 * scale)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    pits = _blurred(cv2.morphologyEx(calm, cv2.MORPH_TOPHAT, disc), 0.5 * scale)
    return rounded(pixels - rng.uniform(0.7, 1.2) * pits)


def pressed(pixels: Grey, scale: int, rng: np.random.Generator) -> Grey:
    """No flaw: the same finger, with ridges up to a pixel wider or narrower on each side."""
    disc, share = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * scale + 1,) * 2), rng.random()
    moved = cv2.erode(pixels, disc) if rng.random() < 0.5 else cv2.dilate(pixels, disc)
    return cv2.addWeighted(pixels, 1 - share, moved, share, 0)


def _envelope(pixels: Grey, scale: int) -> tuple[Array, Array]:
    """The local grey of the ridges, and of the valleys."""
    calm, square = _blurred(pixels, 0.7 * scale), np.ones((11 * scale,) * 2)
    return _local(cv2.erode(calm, square), scale), _local(cv2.dilate(calm, square), scale)


def _local(values: Array, scale: int) -> Array:
    return cv2.blur(cv2.blur(values, (9 * scale | 1,) * 2), (9 * scale | 1,) * 2)


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values.astype(np.float32, copy=False), (0, 0), sigma)
