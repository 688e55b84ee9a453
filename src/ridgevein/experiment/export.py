"""A spec's features, for use in other programs."""

from pathlib import Path

import numpy as np

from ridgevein.errors import InputError
from ridgevein.experiment.data import Data
from ridgevein.experiment.precomputed import require_feature_path, write_features
from ridgevein.experiment.protocols import training_split
from ridgevein.experiment.spec import Spec
from ridgevein.experiment.workers import Workers


def export_features(spec: Spec, out: Path, workers: Workers) -> tuple[int, int]:
    """Write a row for each image with a finger; return how many, and how many values each has."""
    require_feature_path(out)
    data = Data(spec, workers)
    pool = data.pool(spec.seed)
    if any(part.learns for part in spec.descriptor):
        fold, *others = spec.protocol.split(pool)
        if others:
            raise InputError(
                f"{spec.protocol.name} has several folds, and a descriptor that learns has other "
                "features in each. One file would leak test images into training; "
                "use a one-fold protocol"
            )
        training = data.training(spec, fold.train)
    else:
        training = data.training(spec, training_split(pool))
    if not len(training.indices):
        raise InputError(f"{spec.dataset.path}: no finger was found in any image")
    training = training.renumbered()
    states = [data.features.fit(descriptor, training) for descriptor in spec.descriptor]
    vectors, rows = data.features.describe(
        training.view, spec.descriptor, states, np.arange(pool.own)
    )
    write_features(out, [data.samples[row].name for row in rows], vectors)
    return len(rows), vectors[0].size
