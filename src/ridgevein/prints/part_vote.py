"""What both detectors are: a judge of small parts of a print, taught on altered views of it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

import cv2
import numpy as np
from pydantic import Field

from ridgevein.core.degrade import MILD, SEVERE, damaged, rounded
from ridgevein.core.stages import Array, Descriptor, Example, Prepared, Training
from ridgevein.prints.imitations import imitated_cast, pressed, with_debris, without_pores
from ridgevein.prints.preprocess.orientation import ridge_orientation

Measure = Callable[[Prepared], Array]
"""A row of features for each part of a view."""

SPOOF, LIVE, _CAST, _DEBRIS, _NO_PORES, _RUINED = range(6)
_FLAWED = _DEBRIS  # it and the kinds after it share one weight
_IMITATE = {_CAST: imitated_cast, _DEBRIS: with_debris, _NO_PORES: without_pores}
_MOST_VIEWS = 24  # of one kind, from one image
_ZOOM, _ZOOMED = (-0.35, 0.25), 0.6  # the logarithm's range, and the share of views
_PRESSED = 0.5  # the share of views with wider or narrower ridges
# Imitated flaws make up for missing spoofs: with so many real ones, the two weigh the same.
_EVEN_SPOOFS = 5
_LEAST_FLAWED = 0.15  # they still catch a material that training lacked


class PartVote(Descriptor):
    needs_orientation = True
    method_defaults: ClassVar = {"classifier": "direct"}
    gamma: float = Field(2.0, ge=1, le=5)
    """Training views raise grey levels to a random power between 1 / gamma and gamma."""
    damage: bool = True
    """Also learn from damaged views: live prints mildly, and spoofs up to severely."""
    casts: float = Field(0.3, ge=0, le=0.9)
    """The share of the spoof class that is smooth casts, imitated from live prints."""
    flaws: bool = True
    """Also imitate rough casts and lost pores: the more, the fewer real spoofs there are."""

    @property
    @abstractmethod
    def budget(self) -> tuple[int, int, int]:
        """The views to draw, their side at 500 dpi, and the most rows to keep, in all."""

    @property
    def withstands_damage(self) -> bool:
        return self.damage

    def lessons(self, training: Training, measure: Measure) -> tuple[Array, Array, Array, Array]:
        """Rows of parts, with their classes, weights and images. Each imitation is a class."""
        samples = training.lessons(self, partial(self._sample, measure))
        rows, kinds = map(np.concatenate, zip(*samples, strict=True))
        owners = np.repeat(np.arange(len(samples)), [len(kinds) for _, kinds in samples])
        liveness = training.labels.max() == LIVE
        families = np.minimum(kinds, _FLAWED) if liveness else kinds
        # The images of a family weigh the same, whatever their area.
        source = owners + len(samples) * families
        shares = 1 / np.bincount(source)[source]
        shares /= np.bincount(families, shares)[families]
        if liveness:
            shares *= self._weights(training.labels)[families]
        return rows, kinds, shares, owners

    def _weights(self, labels: Array) -> Array:
        """Of each kind of view. Live weighs as much as the three others together."""
        spoofs = np.count_nonzero(labels == SPOOF)
        flawed = max(_EVEN_SPOOFS / (_EVEN_SPOOFS + spoofs), _LEAST_FLAWED)
        flawed *= self.flaws or not spoofs
        return np.array([(1 - self.casts) * (1 - flawed), 1, self.casts, (1 - self.casts) * flawed])

    def _sample(self, measure: Measure, labels: Array, example: Example) -> tuple[Array, Array]:
        rng, views, kinds = example.rng, [], []
        first = int(rng.integers(6))
        for n, kind in enumerate(self._kinds(labels, example)):
            # Noise hides what gives a spoof away. Both classes are as often clean as mildly
            # damaged, but only spoofs are shown with more, so that doubt counts against a print.
            grade = (first + n) % (2 if kind in (LIVE, _FLAWED) else 3)
            grade *= self.damage and labels.max() == LIVE
            imitated = kind if kind != example.label else None
            if imitated == _FLAWED:
                imitated = kind = int(rng.choice(self._flaws(example.image)))
            views.append(measure(self._view(example.image, imitated, grade, rng)))
            kinds += [kind] * len(views[-1])
        share = len(views) / max(self.budget[0], len(labels))
        kept = rng.permutation(len(kinds))[: int(np.ceil(share * self.budget[2]))]
        return np.concatenate(views)[kept], np.array(kinds)[kept]

    def _flaws(self, image: Prepared) -> list[int]:
        return [_DEBRIS] + [_NO_PORES] * (image.scale > 1) + [_RUINED] * self.damage

    def _kinds(self, labels: Array, example: Example) -> Iterator[int]:
        """Each kind gets views in step with the root of its weight, and every image gets one."""
        counts, own = np.bincount(labels), example.label
        weights, kinds = np.ones(len(counts)), [own]
        if len(counts) == 2:
            weights = np.sqrt(self._weights(labels))
            kinds += [_CAST, _FLAWED] * (own == LIVE)
        for kind in kinds:
            wanted = self.budget[0] * weights[kind] / weights.sum() / counts[own]
            drawn = int(min(wanted, _MOST_VIEWS) + example.rng.random())
            yield from [kind] * max(drawn, kind == own)

    def _view(
        self, image: Prepared, imitated: int | None, grade: int, rng: np.random.Generator
    ) -> Prepared:
        """A random window, as of a finger with other ridges, another wetness, or a flaw."""
        zoom = np.exp(rng.uniform(*_ZOOM)) if rng.random() < _ZOOMED else 1
        pixels, mask = _window(image, round(self.budget[1] * image.scale / zoom), zoom, rng)
        # At 500 dpi a pore is one pixel, and reshaping the ridges would wipe out all their texture.
        if rng.random() < _PRESSED and image.scale > 1:
            pixels = pressed(pixels, image.scale, rng)
        if imitated == _RUINED:
            grade = 2
        elif imitated:
            pixels = _IMITATE[imitated](pixels, image.scale, rng)
        curve = 255 * np.linspace(0, 1, 256) ** self.gamma ** rng.uniform(-1, 1)
        pixels = cv2.LUT(pixels, rounded(curve))
        if grade:
            pixels = damaged(pixels, (MILD, SEVERE)[grade - 1], rng)
        # The orientation is found afresh, since damage disturbs that too.
        factor = 1 / image.scale
        reduced = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return Prepared(pixels, mask, _stretched(ridge_orientation(reduced), mask), image.scale)


def _window(image: Prepared, side: int, zoom: float, rng: np.random.Generator) -> tuple[Array, ...]:
    step = 4 * image.scale
    places = np.argwhere(image.mask[::step, ::step]) * step
    centre = np.asarray(rng.choice(places if len(places) else np.argwhere(image.mask)))
    top, left = np.clip(centre - side // 2, 0, np.maximum(np.subtract(image.mask.shape, side), 0))
    pixels, mask = (p[top : top + side, left : left + side] for p in (image.pixels, image.mask))
    zoomed = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LANCZOS4)
    inside = _stretched(mask.view(np.uint8), zoomed).view(bool)
    return (zoomed, inside) if inside.any() else (pixels.copy(), mask.copy())


def _stretched(plane: Array, like: Array) -> Array:
    return cv2.resize(plane, like.shape[::-1], interpolation=cv2.INTER_NEAREST)
