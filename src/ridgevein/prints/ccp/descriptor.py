"""Convolution comparison patterns (Gottschlich 2016)."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ridgevein.core.jit import compiled
from ridgevein.core.settings import Odd
from ridgevein.core.stages import Array, Descriptor, Example, Prepared, State, Training
from ridgevein.learning.folds import evenly_drawn
from ridgevein.prints.ccp.comparisons import DELTAS, best_comparisons, offset_counts
from ridgevein.prints.patches import aligned_responses, filter_bank

# Anything smaller, in grey levels, is rounding error on a flat patch.
_ZERO = 0.01
_MOST_IMAGES = 2000  # of a class, to learn the comparisons from; LivDet 2013 has up to 1,250


@lru_cache
def dct_filters(size: int) -> Array:
    """The orthonormal DCT-II basis, shape (size * size, size, size), numbered row by row."""
    frequency, position = np.indices((size, size))
    basis = np.cos(np.pi * frequency * (position + 0.5) / size)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return np.kron(basis, basis).reshape(-1, size, size)


class CCP(Descriptor):
    """Histograms of learned comparisons between the DCT coefficients of aligned patches."""

    name: Literal["ccp"] = "ccp"
    needs_orientation = True
    keys_in_table_name = frozenset({"histograms", "bits"})
    histograms: int = Field(2, ge=1, le=256)
    bits: int = Field(8, ge=1, le=12)
    """Comparisons in each histogram, which has 2^bits bins."""
    patch: Odd = Field(9, ge=3, le=17)
    """The side of a patch in pixels; odd."""
    pixels: int = Field(2000, ge=1, le=65535)
    """Patches drawn from each training image to learn the comparisons."""
    variant: Literal["absolute", "signed", "signs", "normalised-patches"] = "absolute"
    """The paper's method, or one of the three alternatives that it rejected."""

    @model_validator(mode="after")
    def _check_patch(self) -> Self:
        pairs = self.patch**2 * (self.patch**2 - 1) // 2
        if self.histograms * self.bits > pairs:
            raise ValueError(f"histograms x bits is over the {pairs} pairs that this patch has")
        return self

    @property
    def table_name(self) -> str:
        return f"CCP {self.histograms}x{self.bits}"

    def fit(self, training: Training) -> State:
        training = training.subset(evenly_drawn(training.labels, _MOST_IMAGES))
        patches = np.bincount(training.labels) * self.pixels
        if self.variant == "signs":
            mean, std, deltas = np.zeros(self.patch**2), np.ones(self.patch**2), np.zeros(1)
            hits = _class_totals(training, training.map(self._positive_pairs))
        else:
            mean, square = sum(training.map(self._moments), np.zeros(1)) / patches.sum()
            std, deltas = np.sqrt(np.maximum(square - mean**2, _ZERO**2)), DELTAS
            counts = _class_totals(training, training.map(partial(self._offsets, mean, std)))
            hits = counts.cumsum(axis=2)[..., :-1]
        chosen = best_comparisons(hits, patches, deltas, self.histograms * self.bits)
        return {"mean": mean, "std": std, **chosen}

    def describe(self, image: Prepared, state: State) -> Array:
        counts = np.zeros(self.histograms << self.bits, np.int64)
        for _, bins in self.patterns(image, state):
            _tally(counts, bins.ravel())
        return counts / np.count_nonzero(image.mask)

    def patterns(self, image: Prepared, state: State) -> Iterator[tuple[Array, Array]]:
        """Pieces of (flat positions, feature index of shape (histograms, positions))."""
        used, pairs = np.unique(state["pairs"], return_inverse=True)
        pairs = pairs.reshape(self.histograms, self.bits, 2)
        deltas = state["deltas"].astype(np.float32).reshape(self.histograms, self.bits)
        mean, std = state["mean"][used].astype(np.float32), state["std"][used].astype(np.float32)
        for positions, values in self._coefficients(image, used):
            yield positions, _patterns(values, mean, std, pairs, deltas, self.variant == "signs")

    def _coefficients(
        self, image: Prepared, used: Array, positions: Array | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """The values that this variant compares, shape (used, positions)."""
        normalise = self.variant == "normalised-patches"
        bank = filter_bank(dct_filters(self.patch)[slice(None) if normalise else used])
        for piece, values in aligned_responses(image, bank, positions):
            if normalise:
                # The DCT is orthonormal: the first coefficient is the patch's mean, and the norm
                # of the others its deviation.
                values[0] = 0
                deviation = np.linalg.norm(values, axis=0) / self.patch
                values = values[used] / np.maximum(deviation, _ZERO)
            yield piece, values if self.variant in ("signed", "signs") else np.abs(values, values)

    def _sample(self, example: Example) -> Array:
        positions = example.rng.choice(np.flatnonzero(example.image.mask), self.pixels)
        pieces = self._coefficients(example.image, np.arange(self.patch**2), positions)
        return np.hstack([values for _, values in pieces])

    def _moments(self, example: Example) -> Array:
        values = self._sample(example).astype(np.float64)
        return np.stack([values.sum(axis=1), np.einsum("ij,ij->i", values, values)])

    def _offsets(self, mean: Array, std: Array, example: Example) -> Array:
        return offset_counts((self._sample(example) - mean[:, None]) / std[:, None])

    def _positive_pairs(self, example: Example) -> Array:
        positive = (self._sample(example) > _ZERO).astype(np.float32)
        return (positive @ positive.T)[np.triu_indices(len(positive), 1)].astype(int)[:, None]


def _class_totals(training: Training, counts: Iterator[Array]) -> Array:
    totals: dict[int, Array] = {}
    for label, count in zip(training.labels, counts, strict=True):
        if label not in totals:
            totals[label] = np.zeros(count.shape, np.int64)
        totals[label] += count
    return np.stack([totals[label] for label in sorted(totals)])


@compiled
def _patterns(
    values: Array, mean: Array, std: Array, pairs: Array, deltas: Array, signs: bool
) -> Array:
    histograms, bits = deltas.shape
    size = values.shape[1]
    for row in range(len(values)):
        centre, scale = mean[row], np.float32(1) / std[row]
        for n in range(size):
            values[row, n] = (values[row, n] - centre) * scale
    bins = np.empty((histograms, size), np.uint32)
    for histogram in range(histograms):
        code = bins[histogram]
        code[:] = histogram << bits
        for bit in range(bits):  # equations 2 and 3
            first, second = values[pairs[histogram, bit, 0]], values[pairs[histogram, bit, 1]]
            delta, weight, zero = deltas[histogram, bit], np.uint32(1 << bit), np.uint32(0)
            if signs:
                for n in range(size):
                    code[n] |= weight if min(first[n], second[n]) > _ZERO else zero
            else:
                for n in range(size):
                    code[n] |= weight if first[n] + delta > second[n] else zero
    return bins


@compiled
def _tally(counts: Array, bins: Array) -> None:
    for index in bins:
        counts[index] += 1
