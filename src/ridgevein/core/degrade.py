"""Damage done to images, to teach a method to withstand it and to measure how well it does."""

import cv2
import numpy as np
from pydantic import Field

from ridgevein.core.settings import Settings
from ridgevein.core.stages import Array, Grey

MILD, SEVERE = (0.0, 1.0), (1.0, 4.0)
"""Ranges of damage: what a live print may have, and what is learned beyond that."""


class Degrade(Settings):
    """Each strength is applied in full to every test image; only its direction is random."""

    scale: float = Field(0, ge=0, le=1)
    """Enlarge or shrink by a factor of 1 + scale."""
    rotation: float = Field(0, ge=0, le=180)
    """Degrees, either way, about the centre."""
    translation: float = Field(0, ge=0, le=1000)
    """Pixels, in any direction."""
    lighting: float = Field(0, ge=0, le=1)
    """A gain that runs from 1 - lighting to 1 + lighting across the image, in any direction."""
    blur: float = Field(0, ge=0, le=50)
    """The sigma of a Gaussian, in pixels."""
    sharpen: float = Field(0, ge=0, le=50)
    """An unsharp mask: so many times the detail finer than a pixel's blur is added."""
    contrast: float | None = Field(None, gt=0, le=50)
    """A factor on each pixel's difference from the mean."""
    invert: bool = False
    """Swap black and white."""
    dust: float = Field(0, ge=0, le=1000)
    """Dark specks for every 10,000 pixels."""
    scratches: float = Field(0, ge=0, le=1)
    """The share of pixels, roughly, under thin light lines."""
    noise: float = Field(0, ge=0, le=255)
    """The deviation of noise, in grey levels."""
    grain: float = Field(0, ge=0, le=50)
    """The sigma, in pixels, by which that noise is blurred; with 0 it is white."""
    dead_pixels: float = Field(0, ge=0, le=1)
    """The share of pixels that are stuck at black or white."""
    jpeg: int | None = Field(None, ge=1, le=100)
    """JPEG quality; lower is worse."""

    def apply(self, pixels: Grey, rng: np.random.Generator) -> Grey:
        height, width = pixels.shape
        grow, turn = rng.choice([-1, 1], 2).tolist()
        shift, light = np.exp(2j * np.pi * rng.random(2))
        if self.scale or self.rotation or self.translation:
            centre = ((width - 1) / 2, (height - 1) / 2)
            warp = cv2.getRotationMatrix2D(centre, turn * self.rotation, (1 + self.scale) ** grow)
            warp[:, 2] += np.rint(self.translation * np.array([shift.real, shift.imag]))
            pixels = cv2.warpAffine(
                pixels,
                warp,
                (width, height),
                flags=cv2.INTER_CUBIC,
                borderMode=cv2.BORDER_REPLICATE,
            )
        values = pixels.astype(np.float32)
        if self.lighting:
            ramp = light.real * np.linspace(-1, 1, width)
            ramp = ramp + light.imag * np.linspace(-1, 1, height)[:, None]
            values *= 1 + self.lighting * ramp / abs(ramp).max()
        if self.blur:
            values = cv2.GaussianBlur(values, (0, 0), self.blur)
        if self.sharpen:
            values += self.sharpen * (values - cv2.GaussianBlur(values, (0, 0), 1))
        if self.contrast:
            values += (self.contrast - 1) * (values - values.mean())
        if self.invert:
            values = 255 - values
        if self.dust:
            values *= 1 - 0.8 * _specks(values.shape, self.dust / 10_000, rng)
        if self.scratches:
            values += (values.max() - values) * _lines(values.shape, self.scratches, rng)
        if self.noise:
            values += self.noise * grainy_noise(values.shape, self.grain, rng)
        if stuck := round(self.dead_pixels * values.size):
            values.flat[rng.choice(values.size, stuck, replace=False)] = rng.choice([0, 255], stuck)
        pixels = rounded(values)
        if self.jpeg:
            _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg])
            pixels = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
        return pixels


def damage_kinds(strength: float) -> dict[str, Degrade]:
    """What happens to images between a finger and its file, at one strength."""
    kinds = {
        "noise": Degrade(noise=3 * strength),
        "grain": Degrade(noise=4 * strength, grain=1),
        "blur": Degrade(blur=0.3 + 0.2 * strength),
        "sharpening": Degrade(sharpen=0.5 * strength),
        "jpeg": Degrade(jpeg=round(100 - 18 * strength)),
        "dust": Degrade(dust=6 * strength),
        "scratches": Degrade(scratches=0.012 * strength**2),
        "dead pixels": Degrade(dead_pixels=0.001 * strength**2),
        "low contrast": Degrade(contrast=0.8**strength),
        "high contrast": Degrade(contrast=1.2**strength),
    }
    return kinds | ({"inversion": Degrade(invert=True)} if strength > MILD[1] else {})


def damaged(pixels: Grey, strengths: tuple[float, float], rng: np.random.Generator) -> Grey:
    """With one kind of damage, at any strength in this range."""
    kinds = list(damage_kinds(rng.uniform(*strengths)).values())
    return kinds[rng.integers(len(kinds))].apply(pixels, rng)


def rounded(values: Array) -> Grey:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def grainy_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> Array:
    """Of deviation 1, blurred by this sigma."""
    white = rng.standard_normal(shape, np.float32)
    if not grain:
        return white
    coarse = cv2.GaussianBlur(white, (0, 0), grain)
    return coarse / coarse.std()


def _specks(shape: tuple[int, ...], density: float, rng: np.random.Generator) -> Array:
    """How opaque the dust is at each pixel."""
    cover = np.zeros(shape, np.float32)
    for row, column in rng.integers(shape, size=(rng.poisson(density * cover.size), 2)).tolist():
        cv2.circle(cover, (column, row), int(rng.integers(1, 3)), rng.uniform(0.5, 1), cv2.FILLED)
    return cv2.GaussianBlur(cover, (0, 0), 0.6)


def _lines(shape: tuple[int, ...], share: float, rng: np.random.Generator) -> Array:
    """How opaque the scratches are at each pixel."""
    cover = np.zeros(shape, np.uint8)
    count = rng.poisson(share * 3 * cover.size / sum(shape))  # a line covers a third of that sum
    for start, end in rng.integers(shape[::-1], size=(count, 2, 2)).tolist():
        cv2.line(cover, start, end, int(rng.integers(160, 256)), 1, cv2.LINE_AA)
    return cover / np.float32(255)
