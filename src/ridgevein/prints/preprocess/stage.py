"""From a raw print to its foreground and orientation field."""

from collections.abc import Iterable
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import Field

from ridgevein.core.errors import NoFinger
from ridgevein.core.stages import Grey, Mask, Prepared, Preprocess
from ridgevein.prints.imitations import imitated_cast, with_debris
from ridgevein.prints.preprocess.orientation import PAPER_SIGMA, ridge_orientation
from ridgevein.prints.preprocess.ridges import require_ridges, ridge_coherence, ridge_prominence
from ridgevein.prints.preprocess.segmentation import fdb_mask, gradient_mask

_BASE_DPI = 500
_NEAREST = cv2.INTER_NEAREST
_SMALLEST_SIDE = 16
# Halving a 500 dpi print leaves few of its ridges this far apart.
_SHORTEST_COMMON_PERIOD = 7.0
# Pixels kept round the foreground at 500 dpi: enough for any descriptor's window.
_CROP_MARGIN = 20
# LivDet 2013's swipe sensor starts each line with status bytes, and pads the frame with white.
_SWIPE_FRAME = (1500, 208)
_SWIPE_STATUS_COLUMNS = 8


class PrintPreprocess(Preprocess):
    """Segmentation and orientation are found at 500 dpi; descriptors see the original pixels."""

    gives_orientation = True
    segmentation: Literal["fdb", "gradient", "none"] = "fdb"
    """`none` takes the whole image, with no finger guard, for textures of any kind."""
    dpi: int | None = Field(None, ge=_BASE_DPI, le=4000)
    """Left out, 500 or 1000 is estimated from the training images."""
    orientation_sigma: float = Field(PAPER_SIGMA, ge=0.5, le=30)
    """Of the Gaussian weights in the 33x33 window."""
    _zoom: float = 1.0

    def resolved(self, images: Iterable[Grey]) -> Self:
        if self.dpi is not None:
            return self
        lead = 0.0
        if self.segmentation != "none":
            for pixels in images:
                pixels = _readable_part(pixels)[0]
                lead += np.sign(_prominence_at(pixels, 1000) - _prominence_at(pixels, _BASE_DPI))
        return self.model_copy(update={"dpi": 1000 if lead > 0 else _BASE_DPI})

    def for_images_of(self, other: Preprocess) -> Preprocess:
        """They are resampled to the resolution that was learned."""
        copy = self.model_copy()
        copy._zoom = (self.dpi or _BASE_DPI) / (getattr(other, "dpi", None) or _BASE_DPI)
        return copy

    def quality(self, image: Prepared) -> float:
        pixels = _at_base_dpi(image.pixels, image.scale * _BASE_DPI)
        mask = cv2.resize(image.mask.view(np.uint8), pixels.shape[::-1], None, 0, 0, _NEAREST)
        return ridge_coherence(pixels, mask.view(bool)) if mask[::4, ::4][:-1, :-1].any() else 0.0

    def imitated_attack(self, pixels: Grey, rng: np.random.Generator) -> Grey:
        imitate = imitated_cast if rng.random() < 0.5 else with_debris
        return imitate(pixels, round((self.dpi or _BASE_DPI) / _BASE_DPI), rng)

    def outline(self, pixels: Grey) -> Mask:
        """The foreground at 500 dpi."""
        dpi, pixels = self.dpi or _BASE_DPI, self._resampled(pixels)[0]
        if min(pixels.shape) * _BASE_DPI / dpi < _SMALLEST_SIDE:
            raise NoFinger("no finger: the image is blank or too small")
        reduced = _at_base_dpi(pixels, dpi)
        if self.segmentation == "none":
            return np.ones(reduced.shape, bool)
        mask = fdb_mask(reduced) if self.segmentation == "fdb" else gradient_mask(reduced)
        require_ridges(reduced, mask)
        return mask

    def prepare(self, pixels: Grey, outline: Mask | None = None) -> Prepared:
        dpi, mask = self.dpi or _BASE_DPI, self.outline(pixels) if outline is None else outline
        pixels, first_column = self._resampled(pixels)
        reduced = _at_base_dpi(pixels, dpi)

        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        top, left = max(y - _CROP_MARGIN, 0), max(x - _CROP_MARGIN, 0)
        box = np.s_[top : y + height + _CROP_MARGIN, left : x + width + _CROP_MARGIN]
        mask, orientation = mask[box], ridge_orientation(reduced[box], self.orientation_sigma)

        top, left, height, width = (round(n * dpi / _BASE_DPI) for n in (top, left, *mask.shape))
        crop = pixels[top : top + height, left : left + width].copy()
        mask, orientation = (
            cv2.resize(plane, crop.shape[::-1], interpolation=_NEAREST)
            for plane in (mask.view(np.uint8), orientation)
        )
        origin = (top, left + first_column)
        return Prepared(crop, mask.view(bool), orientation, round(dpi / _BASE_DPI), origin)

    def _resampled(self, pixels: Grey) -> tuple[Grey, int]:
        pixels, first_column = _readable_part(pixels)
        if (zoom := self._zoom) != 1 and min(pixels.shape) >= _SMALLEST_SIDE:
            how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LANCZOS4
            pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=how)
        return pixels, first_column


def _readable_part(pixels: Grey) -> tuple[Grey, int]:
    """The pixels that the sensor measured, and the column at which they start."""
    if pixels.shape != _SWIPE_FRAME:
        return pixels, 0
    rows = np.flatnonzero(pixels.min(axis=1) < 255).max(initial=0) + 1
    # Its lines start with the bytes 1 and 254, a step that no other sensor's picture has.
    if np.median(np.diff(pixels[:rows, :2].astype(int))) < 200:
        return pixels, 0
    return pixels[:rows, _SWIPE_STATUS_COLUMNS:], _SWIPE_STATUS_COLUMNS


def _at_base_dpi(pixels: Grey, dpi: int) -> Grey:
    factor = _BASE_DPI / dpi
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _prominence_at(pixels: Grey, dpi: int) -> float:
    if min(pixels.shape) < 2 * _SMALLEST_SIDE:
        return 0.0
    reduced = _at_base_dpi(pixels, dpi)
    return ridge_prominence(reduced, fdb_mask(reduced), _SHORTEST_COMMON_PERIOD)
