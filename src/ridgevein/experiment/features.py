"""Fits and applies descriptors over a store, doing no work twice for runs that share it."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from ridgevein.errors import InputError
from ridgevein.experiment.model import joined
from ridgevein.experiment.precomputed import Precomputed
from ridgevein.experiment.store import TrainingImages, View
from ridgevein.modelfile import state_digest
from ridgevein.stages import Array, Descriptor, Example, Preprocess, State

_KEPT_BYTES = 300 * 2**20


class Features:
    """One for each ImageStore."""

    def __init__(self) -> None:
        self._states: dict[Hashable, State] = {}
        self._outputs: OrderedDict[Hashable, dict[int, Array]] = OrderedDict()
        self._lengths: dict[str, int] = {}
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def fit(self, descriptor: Descriptor, training: TrainingImages) -> State:
        seen = np.stack([training.indices, training.labels, training.groups]).tobytes()
        key = (training.view.recipe, _identity(descriptor), seen, training.seed)
        if key not in self._states:
            self._states[key] = {k: np.asarray(v) for k, v in descriptor.fit(training).items()}
        return self._states[key]

    def describe(
        self, view: View, descriptors: Sequence[Descriptor], states: Sequence[State], indices: Array
    ) -> tuple[Array, Array]:
        """The features of the images that hold a finger, and their positions among `indices`."""
        return self._stack(view, descriptors, states, indices, copies=False)

    def describe_with_copies(
        self, view: View, descriptors: Sequence[Descriptor], states: Sequence[State], indices: Array
    ) -> tuple[Array, Array]:
        """As `describe`, followed by the features of the images' training copies."""
        features, rows = self.describe(view, descriptors, states, indices)
        if not view.preprocess.makes_copies:
            return features, rows
        copies, owners = self._stack(view, descriptors, states, indices, copies=True)
        if not len(owners):
            return features, rows
        return np.concatenate([features, copies]), np.concatenate([rows, owners])

    def length(self, descriptors: Sequence[Descriptor]) -> int:
        """The number of values that these descriptors gave for an image."""
        return sum(self._lengths.get(_identity(descriptor), 0) for descriptor in descriptors)

    def milliseconds(self, descriptors: Sequence[Descriptor]) -> float:
        """The processor time that these descriptors took for a typical image."""
        times = [self._seconds[_identity(descriptor)] for descriptor in descriptors]
        return round(1000 * sum(float(np.median(each)) for each in times if each), 3)

    def _stack(
        self,
        view: View,
        descriptors: Sequence[Descriptor],
        states: Sequence[State],
        indices: Array,
        copies: bool,
    ) -> tuple[Array, Array]:
        parts = []
        for descriptor, state in zip(descriptors, states, strict=True):
            outputs = self._known(view, descriptor, state, indices, copies)
            counts = [len(outputs[index]) for index in indices]
            filled = [outputs[index] for index in indices if len(outputs[index])]
            if not filled:
                return np.empty((0, 0)), np.empty(0, int)
            if len({output.shape[1:] for output in filled}) > 1:
                raise InputError(f"descriptor {descriptor.name} gave arrays of several shapes")
            parts.append(np.concatenate(filled))
            self._lengths[_identity(descriptor)] = parts[-1][0].size
            if not np.isfinite(parts[-1]).all():
                raise InputError(f"descriptor {descriptor.name} gave NaN or infinite values")
        return joined(parts), np.repeat(np.arange(len(indices)), counts)

    def _known(
        self, view: View, descriptor: Descriptor, state: State, indices: Array, copies: bool
    ) -> dict[int, Array]:
        """For each image a stack of outputs: one, one a copy, or none if it was refused."""
        key = (view.recipe, _identity(descriptor), state_digest(state), copies)
        outputs = self._outputs.setdefault(key, {})
        self._outputs.move_to_end(key)
        if missing := [index for index in indices if index not in outputs]:
            if isinstance(descriptor, Precomputed):
                outputs |= _looked_up(view, descriptor, np.array(missing), copies)
            else:
                outputs |= self._computed(view, descriptor, state, missing, copies)
        while len(self._outputs) > 1 and self._kept_bytes() > _KEPT_BYTES:
            self._outputs.popitem(last=False)
        return outputs

    def _computed(
        self, view: View, descriptor: Descriptor, state: State, indices: list[int], copies: bool
    ) -> dict[int, Array]:
        work, outputs = (
            partial(_describe, descriptor, state, view.preprocess if copies else None),
            {},
        )
        for result, index in zip(view.map(work, indices, descriptor.name), indices, strict=True):
            outputs[index], seconds = result or (np.empty(0), 0)
            if result and not copies:
                self._seconds[_identity(descriptor)].append(seconds)
        return outputs

    def _kept_bytes(self) -> int:
        return sum(array.nbytes for outputs in self._outputs.values() for array in outputs.values())


def _identity(descriptor: Descriptor) -> str:
    return f"{id(type(descriptor))}{descriptor.model_dump_json()}"


def _looked_up(view: View, source: Precomputed, indices: Array, copies: bool) -> dict[int, Array]:
    outputs = dict.fromkeys(indices, np.empty(0))
    if not copies:
        accepted = indices[view.accepted(indices)]
        rows = source.rows([view.store.names[index] for index in accepted])
        outputs.update(zip(accepted, rows[:, None], strict=True))
    return outputs


def _describe(
    descriptor: Descriptor, state: State, copier: Preprocess | None, example: Example
) -> tuple[Array, float]:
    images = copier.training_copies(example.image) if copier else [example.image]
    start = time.thread_time()
    outputs = joined([np.array([descriptor.describe(image, state) for image in images])])
    return outputs, time.thread_time() - start
