"""A new threshold for a trained detector, from live images alone."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import LIVE, SPOOF, SPOOF_WORDS
from ridgevein.core.stages import LOWEST_SCORE
from ridgevein.core.workers import Workers
from ridgevein.io.batches import named_images
from ridgevein.method.method import Threshold
from ridgevein.method.model import Model
from ridgevein.method.sensors import for_several_sensors
from ridgevein.metrics.curve import threshold_for_fnr
from ridgevein.training.cache import ImageCache
from ridgevein.training.image_set import ImageSet

log = logging.getLogger(__name__)


def recalibrated(model: Model, folder: Path, bpcer: float, workers: Workers) -> Model:
    """It rejects at most this share of these images, those that it refuses included."""
    if not 0 < bpcer < 1:
        raise InputError(f"--bpcer is a fraction between 0 and 1, such as 0.02; got {bpcer:g}")
    cache = ImageCache(_live_images(folder), workers, model.bit_depth)
    fresh = {d: n for n, d in enumerate(cache.digests) if d not in model.training_digests}
    if left := len(cache.digests) - len(fresh):
        log.warning("Left out: %d image(s) that repeat, or trained or calibrated the model.", left)
    images, needed = (
        ImageSet(cache, np.array(sorted(fresh.values()), int)),
        math.ceil(1 / bpcer - 1e-9),
    )
    sensors, chosen = model.sensors, np.zeros(len(fresh), int)
    if model.other_sensors and fresh:
        chosen = model.nearest_sensors(images)
    counts = np.bincount(chosen, minlength=len(sensors))
    if counts.max() < needed:
        raise InputError(
            f"{folder}: a BPCER of {bpcer:g} needs at least {needed:,} live images of one sensor "
            f"that are new to the model, and there are {counts.max():,}"
        )
    for number in np.flatnonzero(counts):
        if counts[number] >= needed:
            own = images.subset(np.flatnonzero(chosen == number))
            sensors[number] = _moved(sensors[number], own, bpcer, folder)
        else:
            name = sensors[number].about["sensor"]
            log.warning("%s keeps its threshold: %d image(s) are too few.", name, counts[number])
    return for_several_sensors(sensors)


def _live_images(folder: Path) -> Sequence[Path]:
    """A spoof among them would lower the threshold."""
    paths = named_images([folder])
    for path in paths:
        if words := SPOOF_WORDS & {part.lower() for part in path.parts[len(folder.parts) - 1 :]}:
            raise InputError(f"{path} lies in a folder '{words.pop()}'; give live images only")
    return paths


def _lowest_threshold(model: Model) -> float:
    """Where half of the held-out spoofs pass; without any, where no held-out live print fell."""
    for kind, share in ((SPOOF, 0.5), (LIVE, 0.0)):
        if scores := [score for score in model.held_out.get(kind, ()) if score > LOWEST_SCORE]:
            return float(np.quantile(scores, share))
    return -np.inf


def _moved(model: Model, images: ImageSet, bpcer: float, folder: Path) -> Model:
    # As if every score passed, so that the guard asks of each image what it asks of a live one.
    lenient = replace(model.bare() if model.method.any_size else model, threshold=-np.inf)
    verdicts = lenient.verdicts(images)
    scores = np.array([verdict.score for verdict in verdicts])
    if (doubted := np.count_nonzero(scores < min(model.threshold, 0))) > len(scores) / 2:
        raise InputError(
            f"{folder}: {doubted} of {len(scores)} images do not look live to this model, and a "
            "threshold that passed them would pass spoofs too. If they are live, the sensor has "
            "changed: train on its images, of which live ones suffice."
        )
    if (threshold := threshold_for_fnr(scores, bpcer)) <= LOWEST_SCORE:
        reasons = Counter(verdict.reason for verdict in verdicts if verdict.reason)
        raise InputError(
            f"{folder}: {reasons.total()} of {len(scores)} images get no decision "
            f"({reasons.most_common(1)[0][0]}), so no threshold gives a BPCER of {bpcer:g}. "
            "Check that all are live. If the sensor has changed, train on its images."
        )
    if threshold < model.threshold:
        low = [n for n in scores.argsort() if LOWEST_SCORE < scores[n] < model.threshold]
        names = listing(images.cache.sources[images.indices[n]] for n in low)
        if threshold < _lowest_threshold(model):
            raise InputError(
                f"{folder}: a BPCER of {bpcer:g} needs a threshold so low that many spoofs would "
                f"pass. These look least live, the worst first: {names}. Remove any spoof among "
                "them; if all are live, ask for a higher rate, or train on these people too."
            )
        log.warning("Check that these were live, since they lowered the threshold: %s", names)
    return replace(
        model,
        method=model.method.model_copy(update={"threshold": Threshold(bpcer=bpcer)}),
        threshold=threshold,
        held_out=model.held_out | {LIVE: scores},
        training_digests=model.training_digests | {images.cache.digests[n] for n in images.indices},
        about=model.about
        | {"recalibrated": {"images": len(scores), "shift": threshold - model.threshold}},
    )
