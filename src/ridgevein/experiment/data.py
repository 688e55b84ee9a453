"""A spec's images, opened once for every run that uses them, and the facts about them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.workers import Workers
from ridgevein.datasets.database import read_database
from ridgevein.datasets.sample import TEST, TRAIN, natural_order
from ridgevein.experiment.protocols.protocol import Pool
from ridgevein.experiment.spec.spec import Spec
from ridgevein.training.cache import ImageCache
from ridgevein.training.settling import settled


class Data:
    def __init__(self, spec: Spec, workers: Workers, tolerant: bool = False) -> None:
        modality, as_read, *datasets = data_key(spec)
        self.databases = [read_database(each, modality) for each in datasets if each]
        own, *second = (database.samples for database in self.databases)
        if second and (sensors := spec.protocol.own_sensors(own, *second)):
            narrowed = spec.dataset.model_copy(update={"sensor": sensors})
            self.databases[0] = read_database(narrowed, modality)
        for dataset, database in zip(datasets, self.databases, strict=False):
            database.samples[:] = as_read(dataset, database.samples)
        self._place = spec.dataset.path
        self.samples = [sample for database in self.databases for sample in database.samples]
        paths, names = [s.path for s in self.samples], [s.name for s in self.samples]
        self.cache = ImageCache(paths, workers, spec.dataset.bit_depth, names, tolerant)
        self.digests = self.cache.digests  # the cache may gain imitations

    def pool(self, seed: int) -> Pool:
        notes = [note for database in self.databases for note in database.notes]
        return Pool(self.samples, self.digests, len(self.databases[0].samples), seed, notes)

    def digest(self) -> str:
        """Changes with any pixel, name or label, and not with the folder that holds them."""
        records = [sample.recorded() for sample in self.samples]
        return hashlib.sha256(repr((records, self.digests)).encode()).hexdigest()

    def facts(self) -> dict[str, Any]:
        """What `ridgevein check` shows and a run records."""
        database, cache = self.databases[0], self.cache
        samples = database.samples
        counts = Counter((s.split, s.label, s.material) for s in samples)
        copies = defaultdict(list)
        for sample, digest in zip(self.samples, self.digests, strict=True):
            copies[digest].append(sample.name)
        subjects = {
            split: {s.subject for s in samples if (s.split == TEST) == (split == TEST)} - {""}
            for split in (TRAIN, TEST)
        }
        sizes = Counter("{}x{}".format(*size) for size in cache.sizes[: len(samples)] if any(size))
        scopes = [each.scope for each in self.databases]
        return {
            "title": " to ".join(each.title for each in self.databases),
            "scope": scopes[0] if len(set(scopes)) == 1 else " and ".join(scopes),
            "folder": self._place.name if self._place else "",
            "digest": self.digest(),
            "images": len(samples),
            "subjects": len(subjects[TRAIN] | subjects[TEST]),
            "fingers": len({sample.finger for sample in samples} - {""}),
            "sensors": dict(Counter(sample.sensor for sample in samples if sample.sensor)),
            "counts": [
                {"split": split, "class": label, "material": material, "images": count}
                for (split, label, material), count in sorted(counts.items(), key=_training_first)
            ],
            "edition": database.edition,
            "official_counts": database.official_counts,
            "sizes": dict(sizes.most_common()),
            "excluded": database.excluded,
            "notes": database.notes,
            "unreadable": {self.samples[i].name: cause for i, cause in cache.unreadable.items()},
            "duplicates": [names for digest, names in copies.items() if digest and len(names) > 1],
            "subjects_in_both_splits": sorted(subjects[TRAIN] & subjects[TEST], key=natural_order),
        }


def audit(specs: Sequence[Spec], workers: Workers) -> tuple[list[dict[str, Any]], list[str]]:
    """The facts about each data set of these specs, and whatever would stop their runs."""
    found, problems = [], []
    for key, first in {data_key(spec): spec for spec in specs}.items():
        data = Data(first, workers, tolerant=True)
        found.append(facts := data.facts())
        if facts["unreadable"]:
            problems.append(f"{facts['title']}: {len(facts['unreadable'])} file(s) cannot be read")
            continue
        for protocol, seed in {(s.protocol, s.method.seed) for s in specs if data_key(s) == key}:
            try:
                pool = data.pool(seed)
                for own in (
                    pool.by_sensor(np.arange(pool.own)).values() if len(facts["sizes"]) > 1 else ()
                ):
                    settled(first.method.preprocess, data.cache, own)
                protocol.split(pool)
            except InputError as error:
                problems.append(f"{facts['title']}: {error}")
    return found, list(dict.fromkeys(problems))


def data_key(spec: Spec) -> tuple[Any, ...]:
    """Equal for specs that read the same images."""
    datasets = spec.dataset, spec.protocol.second_dataset(spec.dataset)
    return spec.method.modality, spec.tasks[0].as_read, *datasets


def _training_first(count: tuple[tuple[str, str, str], int]) -> tuple[object, ...]:
    split, *rest = count[0]
    return split != TRAIN, split, rest
