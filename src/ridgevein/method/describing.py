"""From images to features: what a model asks of the images that it judges."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ridgevein.core.errors import NoFinger
from ridgevein.core.stages import Array, Descriptor, Grey, Prepared, Preprocess, State

Fitted = tuple[Descriptor, State]


class Images(Protocol):
    """One image in memory, or an experiment's thousands behind their cache."""

    @property
    def sizes(self) -> Sequence[tuple[int, int]]:
        """The width and height of each."""

    def subset(self, rows: Array) -> Images:
        """At least one of them, by their places."""

    def describe(
        self, preprocess: Preprocess, descriptors: Sequence[Fitted]
    ) -> tuple[list[Array], list[str]]:
        """Each descriptor's outputs, stacked for the images that hold a finger, if any does.

        With them, for every image, why it holds none, or nothing.
        """


class OneImage:
    def __init__(self, pixels: Grey) -> None:
        self.pixels = pixels
        self._prepared: dict[Preprocess, Prepared] = {}

    @property
    def sizes(self) -> list[tuple[int, int]]:
        return [(self.pixels.shape[1], self.pixels.shape[0])]

    def subset(self, rows: Array) -> OneImage:
        return self

    def describe(
        self, preprocess: Preprocess, descriptors: Sequence[Fitted]
    ) -> tuple[list[Array], list[str]]:
        try:
            if preprocess not in self._prepared:
                self._prepared[preprocess] = preprocess.prepare(self.pixels)
            return outputs_for(self._prepared[preprocess], descriptors), [""]
        except NoFinger as error:
            return [], [str(error)]


def for_all(stack: Array | None, reasons: Sequence[str]) -> Array:
    """A stack for the images that hold a finger, with NaN put in for the others."""
    whole = np.full((len(reasons), *((1,) if stack is None else stack.shape[1:])), np.nan)
    whole[[not reason for reason in reasons]] = stack
    return whole


def outputs_for(image: Prepared, descriptors: Sequence[Fitted]) -> list[Array]:
    """Each as a stack of one. Floats are single, so that a cache changes no score."""
    outputs = (np.asarray(part.describe(image, state))[None] for part, state in descriptors)
    return [each.astype("f4", copy=False) if each.dtype.kind == "f" else each for each in outputs]


def joined(outputs: Sequence[Array]) -> Array:
    """Stacked outputs of several descriptors, side by side. One alone keeps its shape."""
    if len(outputs) == 1:
        return outputs[0]
    return np.hstack([part.reshape(len(part), -1) for part in outputs], dtype=np.float32)
