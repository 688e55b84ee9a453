"""A camera's profile: what never moves in its images, and so is not the finger."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from safetensors.numpy import load, save

from ridgevein.core.stages import CAMERA_FINGERS, Array, Grey
from ridgevein.veins.finder.cues import slopes_and_shading, unchanged

_SIDE = 256  # Dirt is kept at no more than the area of this square.


class Profile(NamedTuple):
    """What some images of one size, each of another finger, have in common."""

    fingers: Array
    shape: Array
    scenery: Array
    """The shading of the background where it is always the same, and zero elsewhere."""
    dirt: Array
    """Specks, scratches and reflections that show on every finger, in log brightness.

    Until it has all its fingers, the sums of their fine detail and of its square.
    """

    @classmethod
    def of(cls, pixels: Grey) -> Profile:
        shading, detail = slopes_and_shading(pixels)[1], _detail(pixels)
        return cls(np.array(1), np.array(pixels.shape), shading, np.stack([detail, detail**2]))

    def joined(self, pixels: Grey) -> Profile:
        """With one more finger. Of two sizes, the first to come twice in a row is kept."""
        other = Profile.of(pixels)
        if tuple(self.shape) != pixels.shape:
            return other if self.fingers == 1 else self
        scenery = self.scenery * unchanged(other.scenery, self.scenery)[..., None]
        fingers, sums = self.fingers + 1, self.dirt + other.dirt
        return Profile(
            fingers, self.shape, scenery, sums if fingers < CAMERA_FINGERS else _fixed(sums)
        )

    def applies_to(self, pixels: Grey) -> bool:
        return bool(self.fingers >= CAMERA_FINGERS) and tuple(self.shape) == pixels.shape

    def cleaned(self, pixels: Grey) -> Grey:
        gain = cv2.resize(cv2.exp(-self.dirt), pixels.shape[::-1])
        return cv2.multiply(pixels, gain, dtype=cv2.CV_8U)

    def packed(self) -> bytes:
        return zlib.compress(save({k: np.asarray(v) for k, v in self._asdict().items()}), 1)


@lru_cache(maxsize=4)
def unpacked(profile: bytes) -> Profile | None:
    return Profile(**load(zlib.decompress(profile))) if profile else None


def _detail(pixels: Grey) -> Array:
    """What a median filter removes: small marks, but not the edges of larger things."""
    scale = min(_SIDE / np.sqrt(pixels.size), 1)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.log((small + np.float32(1)) / (cv2.medianBlur(small, 13) + np.float32(1)))


def _fixed(sums: Array) -> Array:
    """The mean, shrunk as by Wiener's filter wherever the fingers' own veins could explain it."""
    mean, square = sums / CAMERA_FINGERS
    chance = (square - mean**2) / (CAMERA_FINGERS - 1)
    chance, power = (cv2.GaussianBlur(each, (0, 0), 1) for each in (chance, mean**2))
    return mean * (1 - 3 * chance / (power + 1e-12)).clip(0, 1)
