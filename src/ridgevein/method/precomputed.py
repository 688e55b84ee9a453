"""Features that were computed elsewhere, and come as a file."""

import logging
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import path_resolver
from ridgevein.core.stages import Array, Descriptor, Prepared, State, Training
from ridgevein.datasets.layouts.manifest import MANIFEST_COLUMNS
from ridgevein.io.files import inert

SUFFIXES = (".csv", ".npz", ".mat")
# A label among the features would give a perfect, and false, result.
_NOT_FEATURES = [*MANIFEST_COLUMNS, "class", "is_bonafide", "attack_type", "id", "index"]
_ENOUGH_TO_TELL = 10  # images, after the first of each class
_ROWS_TO_TELL = 200

log = logging.getLogger(__name__)


class Precomputed(Descriptor):
    """Features from a file that has a row for each image."""

    name: Literal["precomputed"] = "precomputed"
    path: Path
    """A CSV with a `path` column, or an .npz or .mat with `paths` and `features`."""

    def describe(self, image: Prepared, state: State) -> Array:
        raise InputError("precomputed features exist only for the images that their file lists")

    def stored(self, names: Sequence[str]) -> Array:
        """A listed path may have further folders in front, as on the machine that made it."""
        paths, features = _read_once(self.path, _revision(self.path))
        if len(counters := _row_numbers(features)):
            _warn_of_counters(self.path, listing(counters + 1))
            features[:, counters] = 0
            if not features.any():
                raise InputError(f"{self.path}: its features only number the rows")
        resolve = path_resolver(names, shorter=False)
        row_of: dict[str, int] = {}
        for row, name in enumerate(map(resolve, paths)):
            if name and row_of.setdefault(name, row) != row:
                raise InputError(f"{self.path}: {name} has more than one row")
        if missing := [name for name in names if name not in row_of]:
            raise InputError(f"{self.path}: no row for {len(missing)} image(s): {listing(missing)}")
        return features[[row_of[name] for name in names]]

    @property
    def learns(self) -> bool:
        return False

    def fit(self, training: Training) -> State:
        """Refuse a column, under any name, that has one value in each class and none twice."""
        features, labels = self.stored(training.names), training.labels
        _, first, places = np.unique(labels, return_index=True, return_inverse=True)
        if len(first) < 2 or len(labels) - len(first) < _ENOUGH_TO_TELL:
            return {}
        for column in np.flatnonzero((features == features[first][places]).all(axis=0)):
            if len(np.unique(features[first, column])) == len(first):
                raise InputError(
                    f"{self.path}: feature {column + 1} is the class itself, "
                    "which would give a perfect and false result; remove that column"
                )
        return {}


def _row_numbers(features: Array) -> Array:
    """The columns that number the rows, and so may give away classes that were listed in turn."""
    if len(features) < _ENOUGH_TO_TELL:
        return np.empty(0, int)
    head = features[:_ROWS_TO_TELL].astype(float)
    whole, steps = (head == head.round()).all(axis=0), np.diff(head, axis=0)
    found = _evenly_spaced(steps) | (whole & ((steps > 0).all(axis=0) | (steps < 0).all(axis=0)))
    # The rows may have been shuffled since.
    whole &= (np.diff(np.sort(head, axis=0), axis=0) > 0).all(axis=0)
    found[whole] |= _evenly_spaced(np.diff(np.sort(features[:, whole], axis=0), axis=0))
    return np.flatnonzero(found)


def _evenly_spaced(steps: Array) -> Array:
    """Mostly: numbering may skip some rows, or start afresh in each folder."""
    even = np.isclose(steps[1:], steps[:-1], rtol=0.01, atol=0) & (steps[1:] != 0)
    return even.mean(axis=0) > 0.6


def _revision(path: Path) -> tuple[int, ...]:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else ()


@lru_cache(maxsize=1)
def _read_once(path: Path, revision: tuple[int, ...]) -> tuple[list[str], Array]:
    return read_features(path)


@cache
def _warn_of_counters(path: Path, columns: str) -> None:
    log.warning("%s: feature %s only numbers the rows, and is not used", path, columns)


def require_feature_file(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a feature file's name ends in {listing(SUFFIXES)}")


def read_features(path: Path) -> tuple[list[str], Array]:
    require_feature_file(path)
    if path.suffix.lower() == ".csv":
        from ridgevein.io.csvfile import read_table

        table = read_table(path, ["path"], numbers=lambda name: name not in _NOT_FEATURES)
        paths = [name[1:] if inert(name[1:]) == name else name for name in table.path]
        features = table.drop(columns=_NOT_FEATURES, errors="ignore").to_numpy(
            np.float32, copy=True
        )
        if not features.size:
            raise InputError(f"{path}: expected a column for each feature beside path")
        return paths, features
    from scipy.io import loadmat
    from scipy.sparse import issparse

    try:
        if path.suffix.lower() == ".mat":
            arrays = loadmat(path, squeeze_me=True, spmatrix=False)
        else:
            arrays = np.load(path, allow_pickle=False)
        paths = [str(name).strip() for name in arrays["paths"]]
        features = arrays["features"]
        features = np.array(features.toarray() if issparse(features) else features, np.float32)
    except NotImplementedError:
        raise InputError(f"{path}: MATLAB's v7.3 format is not read; save it with '-v7'") from None
    except Exception as error:  # both readers raise many kinds on damaged files
        raise InputError(f"{path}: expected arrays `paths` and `features` ({error})") from None
    if features.shape[:1] != (len(paths),) or not np.isfinite(features).all():
        raise InputError(
            f"{path}: `features` needs a row of finite numbers for each of the {len(paths)} "
            f"`paths`; its shape is {features.shape}"
        )
    return paths, features.reshape(len(paths), -1)
