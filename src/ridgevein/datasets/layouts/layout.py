"""What every layout is, and the listing of a database's folder that most of them start from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import LIVE, LIVE_WORDS, SPOOF, SPOOF_WORDS, material_key
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.sample import Sample, natural_order
from ridgevein.io.images import find_images

USUAL_MATERIALS = "BodyDouble Ecoflex Gelatin Latex Modasil OOMOO PlayDoh Silgum Silicone WoodGlue"


class Layout(ABC):
    """One way in which a database arranges its images."""

    expected: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()
    """Its own keys of `dataset`."""
    protocol: ClassVar[str] = "official"
    """The default."""
    title: ClassVar[str] = ""
    """Left empty, tables name the sensor or the folder."""
    has_spoofs: ClassVar[bool] = False
    """Whether every complete edition has."""
    fewest_images: ClassVar[int] = 0
    """Of any complete edition."""

    @abstractmethod
    def read(self, dataset: Dataset, modality: str) -> tuple[list[Sample], list[str]]:
        """The samples, and the names of the excluded images."""

    def edition(self, samples: list[Sample]) -> str:
        """If the database has several, and this one is known."""
        return ""

    def official_counts(self, samples: list[Sample]) -> dict[str, int]:
        """Images by "split class", or of "all"; empty unless the edition is known."""
        return {}


class TreeLayout(Layout):
    """One in which an image's path tells all."""

    @abstractmethod
    def samples(self, dataset: Dataset, tree: Tree) -> list[Sample]: ...

    def read(self, dataset: Dataset, modality: str) -> tuple[list[Sample], list[str]]:
        tree = Tree.of(dataset, self.expected)
        return self.samples(dataset, tree), tree.excluded


@dataclass(frozen=True)
class Tree:
    """The images under a folder, by their path within it, less the excluded ones."""

    root: Path
    names: list[str]
    excluded: list[str]
    expected: str

    @classmethod
    def of(cls, dataset: Dataset, expected: str) -> Tree:
        root = dataset.path
        assert root is not None
        if not root.is_dir():
            found = "a file" if root.exists() else "no such folder"
            raise InputError(f"{root}: expected a folder with {expected}; found {found}")
        names = sorted(
            (p.relative_to(root).as_posix() for p in find_images(root)), key=natural_order
        )
        kept = [name for name in names if not dataset.excludes(name)]
        return cls(root, kept, [name for name in names if dataset.excludes(name)], expected)

    def require_fit(self, fitting: int, strays: list[str]) -> None:
        """Refuse a tree with no image that fits the layout, or with some that do not."""
        if not fitting:
            entries = sorted(path.name for path in self.root.iterdir())
            found = f"no images, only: {listing(entries)}" if entries else "an empty folder"
            if self.names:
                advice = "`ridgevein init --from` writes a spec for any folder"
                found = f"images such as {self.names[0]}. {advice}"
            raise InputError(f"{self.root}: expected {self.expected}; found {found}")
        if strays:
            raise InputError(
                f"{self.root}: {len(strays)} image(s) do not fit {self.expected}: "
                f"{listing(strays)}. Move them, or list them under dataset.exclude."
            )

    def require_filed_by_class(
        self, samples: list[Sample], below: dict[str, tuple[str, ...]]
    ) -> None:
        """Refuse a folder that is named as one class, but lies `below` the other's folder."""
        spoof = {*SPOOF_WORDS, *USUAL_MATERIALS.split()}
        # If all live images are in folders, as by person or by day, spoofs may have the same.
        if any(sample.label == LIVE and not below[sample.name] for sample in samples):
            spoof |= {sample.material for sample in samples}
        foreign = {LIVE: set(map(material_key, spoof)), SPOOF: set(map(material_key, LIVE_WORDS))}
        for sample in samples:
            for folder in below[sample.name]:
                if material_key(folder) in foreign.get(sample.label, ()):
                    raise InputError(
                        f"{sample.path.parent}: '{folder}' lies inside the {sample.label} images, "
                        "but names the other class. Move or rename it, or use dataset.exclude."
                    )
