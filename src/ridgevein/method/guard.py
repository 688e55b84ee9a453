"""Refusing images that are unlike those a detector learned from, and saying in what way."""

from dataclasses import replace
from functools import partial
from statistics import NormalDist

import cv2
import numpy as np
from pydantic import Field

from ridgevein.core.degrade import MILD, damage_kinds, damaged
from ridgevein.core.errors import InputError
from ridgevein.core.settings import Settings
from ridgevein.core.stages import Array, Example, State, Training
from ridgevein.learning.folds import evenly_drawn, out_of_fold
from ridgevein.learning.whitening import fit_whitening, squared_distances, whitened
from ridgevein.method.traits import UNEVENNESS, image_traits

REASONS = {
    "noise": "noisier than the training images; check the sensor's gain and lighting",
    "grain": "noisier than the training images, with a coarse grain",
    "blur": "blurrier than the training images; check the focus, and do not resample",
    "sharpening": "sharper than the training images; turn off any sharpening",
    "jpeg": "more compressed than the training images; keep them in a lossless format",
    "dust": "dustier than the training images; clean the sensor",
    "scratches": "more scratched than the training images; check the sensor's glass",
    "dead pixels": "more dead pixels than the training images; check the sensor",
    "low contrast": "less contrast than the training images; check the sensor's settings",
    "high contrast": "more contrast than the training images; turn off any enhancement",
    "inversion": "inverted: light where the training images are dark",
}
_TOO_REGULAR = "not a finger's ridges: far more regular than any training image"
_UNEXPLAINED = "another sensor, other settings, or a kind of finger or spoof that training lacked"

_FOLDS = 5
_MOST_IMAGES = 2000  # of a class
_COPIES, _MOST_COPIES = 800, 6  # in all, and of one image
_CAUSE_IMAGES = 24
_VARIANCE_FLOOR = 0.02**2
_EXPOSURE_DRIFT = 0.07
_CAUSE_STRENGTHS = (2.0, 4.0)
# To name a cause. Where no damage is admitted, it dominates whatever else is different.
_LIKENESS_IF_TOLERANT, _LIKENESS = 0.65, 0.93
_FAINT_LIKENESS = 0.5
_MOST_REGULAR = -4.5  # standard deviations


class Guard(Settings):
    """Gives no decision for an image that is unlike the training images."""

    refusals: float = Field(0.005, ge=1e-6, le=0.2)
    """The share of new people's live prints that it may refuse; less lets stranger images in."""

    def fit(self, training: Training, tolerant: bool) -> State:
        """`tolerant` admits mild damage, for a detector that has learned to see past it."""
        training = training.subset(evenly_drawn(training.labels, _MOST_IMAGES))
        count, live = len(training.labels), training.labels == 1
        if live.sum() < 2:
            raise InputError("a guard needs at least two live training images; or set guard: null")
        copies = min(-(-_COPIES // count), _MOST_COPIES) if tolerant else 0
        traits = np.stack(list(training.map(partial(_traits_with_copies, copies))))
        everyone, alive = (
            self._region(traits[rows], training.groups[rows], live[rows])
            for rows in (slice(None), live)
        )
        chosen = np.flatnonzero(live)[:: -(-live.sum() // _CAUSE_IMAGES)]
        shifts = np.median(list(training.subset(chosen).map(_shifts_by_cause)), axis=0)
        return {
            **{key: np.stack([everyone[key], alive[key]]) for key in alive},
            "likeness": np.array([_LIKENESS_IF_TOLERANT if tolerant else _LIKENESS]),
            "spread": traits[live, 0].std(axis=0),
            **dict(zip((f"cause.{cause}" for cause in REASONS), shifts, strict=True)),
        }

    def _region(self, traits: Array, groups: Array, live: Array) -> State:
        """A Gaussian, scaled so that the limit for live prints of new people is at distance 1."""

        def fitted(rows: Array) -> State:
            return fit_whitening(rows.reshape(-1, rows.shape[-1]), _VARIANCE_FLOOR)

        if len(people := np.unique(groups[live])) < 2:
            groups, people = np.arange(len(groups)), np.flatnonzero(live)
        # Runs of groups: where each image is its own group, neighbours are often of one finger.
        runs = np.searchsorted(people, groups) * _FOLDS // len(people)
        folds = np.where(np.isin(groups, people), runs, -1)
        distances = out_of_fold(
            folds,
            lambda kept, held: squared_distances(traits[held, 0], fitted(traits[kept])),
        )
        # Distances are about log-normal. Quantiles keep a few bad images from moving the limit.
        usual, high = np.log(np.quantile(distances[live[folds >= 0]], [0.5, 0.9]) + 1)
        deviates = NormalDist().inv_cdf
        limit = np.exp(usual + (high - usual) * deviates(1 - self.refusals) / deviates(0.9))
        region = fitted(traits)
        return region | {"axes": region["axes"] / np.float32(limit**0.5)}


def strangeness(traits: Array, state: State, live: bool) -> float:
    """The distance from the live training images, or from all of them. The limit is 1."""
    return float(np.linalg.norm(whitened(traits, _region(state, live))))


def likenesses(traits: Array, state: State) -> dict[str, float]:
    """For each cause, the cosine between how it changes a live print and how this one differs."""
    region = _region(state, live=True)
    found = whitened(traits, region)
    found /= np.linalg.norm(found) + 1e-9
    stored = (cause for cause in REASONS if f"cause.{cause}" in state)
    shifts = {cause: state[f"cause.{cause}"] @ region["axes"] for cause in stored}
    return {
        cause: float(max(shift @ found / (np.linalg.norm(shift, axis=1) + 1e-9)))
        for cause, shift in shifts.items()
    }


def reason_to_refuse(traits: Array, state: State, live: bool) -> str:
    """Nothing, if an image may have this decision. Only what resembles live prints is live."""
    if strangeness(traits, state, live) <= 1:
        return ""
    if ((traits - state["mean"][1]) / (state["spread"] + 0.01))[UNEVENNESS].min() < _MOST_REGULAR:
        return _TOO_REGULAR
    cause, likeness = max(likenesses(traits, state).items(), key=lambda item: item[1])
    if likeness >= state["likeness"][0]:
        return REASONS[cause]
    return _UNEXPLAINED + f"; the difference is most like {cause}" * (likeness >= _FAINT_LIKENESS)


def _region(state: State, live: bool) -> State:
    return {key: state[key][int(live)] for key in ("mean", "axes")}


def _traits_with_copies(copies: int, example: Example) -> Array:
    image, _, rng = example
    versions = [image.pixels]
    for gain in rng.lognormal(0, _EXPOSURE_DRIFT, copies):
        versions.append(damaged(cv2.convertScaleAbs(image.pixels, alpha=gain), MILD, rng))
    return np.stack([image_traits(replace(image, pixels=pixels)) for pixels in versions])


def _shifts_by_cause(example: Example) -> Array:
    """Of shape (causes, strengths, traits)."""
    image, _, rng = example

    def traits(cause: str, strength: float) -> Array:
        pixels = damage_kinds(strength)[cause].apply(image.pixels, rng)
        return image_traits(replace(image, pixels=pixels))

    changed = [[traits(cause, strength) for strength in _CAUSE_STRENGTHS] for cause in REASONS]
    return np.array(changed) - image_traits(image)
