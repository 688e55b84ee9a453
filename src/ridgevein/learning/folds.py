"""Splits that keep each subject, finger or identical image on one side."""

import warnings
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.stages import Array

DEFAULT_FOLDS = 5


def out_of_fold(folds: Array, judge: Callable[[Array, Array], Array]) -> Array:
    """What `judge(kept, held)` gives for the held rows of each fold, in the order of the rows.

    Rows of fold -1 are always kept, and have no result.
    """
    numbers = np.unique(folds[folds >= 0])
    found = np.concatenate([judge(folds != fold, folds == fold) for fold in numbers])
    return found[np.argsort(np.argsort(folds[folds >= 0], kind="stable"))]


def numbered(keys: Sequence[Hashable]) -> Array:
    """Equal keys get equal numbers, counting from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def merged_groups(keys: Sequence[Hashable], digests: Sequence[bytes]) -> Array:
    """Group numbers, with groups that share an identical image made one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups, images = numbered(keys), numbered(digests) + len(keys)
    links = coo_array((np.ones(len(keys)), (groups, images)), shape=(2 * len(keys),) * 2)
    return numbered(connected_components(links, directed=False)[1][groups].tolist())


def grouped_folds(labels: Array, groups: Array, folds: int, seed: int) -> Array:
    """A fold number for each image, with the classes balanced as far as the groups allow."""
    from sklearn.model_selection import StratifiedGroupKFold

    available = len(np.unique(groups))
    fewest = min(len(np.unique(groups[labels == label])) for label in np.unique(labels))
    if folds < 2 or folds > fewest:
        raise InputError(
            f"{max(folds, 2)} folds need that many subjects or fingers in every class, or a fold "
            f"would lack a class; one class has {fewest} (of {available} in all)"
        )
    assigned = np.zeros(len(labels), int)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        for fold, (_, test) in enumerate(splitter.split(labels, labels, groups)):
            assigned[test] = fold
    if any(len(np.unique(labels[assigned == k])) < len(np.unique(labels)) for k in range(folds)):
        raise InputError(f"one of the {folds} folds lacks a class: use fewer folds or another seed")
    return assigned


def scarce_folds(live: Array, groups: Array, wanted: int) -> Array:
    """Folds that all hold live images, with the few groups of spoofs dealt out among them.

    If only one group has spoofs, those are never held out.
    """
    people, faked = np.unique(groups[live]), np.unique(groups[~live])
    if len(people) < 2:
        raise InputError("validation needs live images of at least two subjects or fingers")
    count, fold_of = min(wanted, len(people)), np.zeros(groups.max() + 1, int)
    # In runs: where each image is its own group, neighbours are often of one finger.
    others = np.setdiff1d(people, faked)
    fold_of[others] = count - 1 - np.arange(len(others)) * count // max(len(others), 1)
    fold_of[faked] = np.arange(len(faked)) % count
    return np.where(live | (len(faked) > 1), fold_of[groups], -1)


def evenly_drawn(labels: Array, most: int) -> Array:
    """Flags at most so many rows of each class, spread over all of them."""
    drawn = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        drawn[rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]] = True
    return drawn


def most_folds(labels: Array, groups: Array, wanted: int = DEFAULT_FOLDS) -> int:
    """As many as wanted, or as the class with the fewest groups allows."""
    return min(wanted, *(len(np.unique(groups[labels == label])) for label in np.unique(labels)))


def shot_folds(labels: Array, most: int = 4) -> Array:
    """Each fold holds out one shot of every finger. A finger's only image is never held out."""
    shots = np.array([np.count_nonzero(labels[:n] == label) for n, label in enumerate(labels)])
    return np.where(np.bincount(labels)[labels] > 1, shots % most, -1)
