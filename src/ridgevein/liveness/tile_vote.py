"""The fast detector's descriptor: each tile of a print is judged alone, and the tiles vote."""

from dataclasses import replace
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from ridgevein.liveness.tiles import Statistic, tile_statistics
from ridgevein.liveness.vote import fit_vote, votes
from ridgevein.stages import Array, Descriptor, Example, Prepared, State, Training

# However many training images there are, they yield about this many altered views and tiles.
_VIEWS = 600
_TILES = 32_000
_MOST_COPIES = 6


class TileVote(Descriptor):
    """The mean over tiles of each class's logit, learned from aligned DCT statistics."""

    name: Literal["tile-vote"] = "tile-vote"
    tile: int = Field(40, ge=16, le=4000)
    """The side of a tile in pixels at 500 dpi."""
    levels: int = Field(3, ge=1, le=3)
    """Resolutions: the image's own, a half and a quarter."""
    zones: bool = True
    """Keep ridges, valleys and the slopes between them apart."""
    statistics: tuple[Statistic, ...] = Field(
        ("signs", "magnitudes", "clipping"), min_length=1, max_length=3
    )
    """What is measured in each tile."""
    gamma: float = Field(2.0, ge=1, le=5)
    """Training views raise grey levels to a random power between 1 / gamma and gamma."""
    hidden: int = Field(64, ge=0, le=1024)
    """Units in the hidden layer; with 0, tiles are judged linearly."""
    novelty: float | None = Field(2.5, ge=1, le=1000)
    """A tile this many times stranger than a new live finger's votes spoof; null for never."""

    def fit(self, training: Training) -> State:
        labels = training.labels
        copies = min(-(-_VIEWS // len(labels)), _MOST_COPIES)
        tiles = list(training.map(partial(self._sample, copies, -(-_TILES // len(labels)))))
        counts = np.array([len(rows) for rows in tiles])
        rows, owners = np.concatenate(tiles), np.repeat(np.arange(len(tiles)), counts)
        # Classes weigh the same, and so do the images of a class, whatever their area.
        shares = 1 / (counts * np.bincount(labels)[labels])
        parts = rows, labels[owners], shares[owners], training.groups[owners]
        return fit_vote(*parts, self.hidden, self.novelty, training.seed)

    def describe(self, image: Prepared, state: State) -> Array:
        rows, fullness = self._tiles(image)
        return votes(rows, state, fullness).mean(axis=0)

    def _tiles(self, image: Prepared, shift: tuple[int, int] = (0, 0)) -> tuple[Array, Array]:
        found, fullness = tile_statistics(image, self.tile, self.levels, self.zones, shift)
        return np.hstack([found[kind] for kind in self.statistics]), fullness

    def _sample(self, copies: int, most: int, example: Example) -> Array:
        """Tiles from views of one image, each view with its own tone curve and grid."""
        image, _, rng = example
        views = []
        for _ in range(copies):
            curve = 255 * np.linspace(0, 1, 256) ** self.gamma ** rng.uniform(-1, 1)
            pixels = cv2.LUT(image.pixels, np.rint(curve).astype(np.uint8))
            down, right = rng.integers(self.tile, size=2)
            views.append(self._tiles(replace(image, pixels=pixels), (down, right))[0])
        return rng.permutation(np.concatenate(views))[:most].copy()
