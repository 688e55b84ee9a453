"""The fast detector's descriptor: each tile of a print is judged alone, and the tiles vote."""

from typing import Literal, get_args

import numpy as np
from pydantic import Field

from ridgevein.core.stages import Array, Prepared, State, Training
from ridgevein.learning import vote
from ridgevein.learning.perceptron import class_logits, fit_perceptrons
from ridgevein.prints.part_vote import LIVE, PartVote
from ridgevein.prints.tiles.statistics import RIM, Statistic, Tiles, tile_statistics

_VIEWS, _ROWS = 4500, 60_000
_FLOOR = 3.0  # of a variance; fainter directions tell the training subjects apart, and no more
_SLACK = 0.5  # in logits; less rejects more live prints, and more admits more half spoofs
_ENOUGH_PEOPLE = 24  # with fewer to learn from, whole sides of a new live finger look like spoofs


class TileVote(PartVote):
    """The mean over tiles of each class's logit, learned from aligned DCT statistics."""

    name: Literal["tile-vote"] = "tile-vote"
    tile: int = Field(40, ge=16, le=4000)
    """The side of a tile in pixels at 500 dpi."""
    levels: int = Field(3, ge=1, le=3)
    """Resolutions: the image's own, a half and a quarter."""
    filters: int = Field(16, ge=16, le=32, multiple_of=16)
    """DCT coefficients of a patch: 16 or 32, which is slower and no better."""
    zones: bool = True
    """Keep ridges, valleys and the slopes between them apart."""
    statistics: tuple[Statistic, ...] = Field(get_args(Statistic), min_length=1, max_length=3)
    """What is measured in each tile."""
    hidden: int = Field(64, ge=0, le=1024)
    """Units in the hidden layer; with 0, tiles are judged linearly."""
    novelty: float | None = Field(3.0, ge=1, le=1000)
    """A tile this many times stranger than a new live finger's votes spoof; null for never."""

    @property
    def budget(self) -> tuple[int, int, int]:
        return _VIEWS, 4 * self.tile + 2 * RIM, _ROWS

    def fit(self, training: Training) -> State:
        rows, labels, shares, owners = self.lessons(training, self._measure)
        seed, jobs, live = training.seed, training.jobs, labels == LIVE
        if liveness := training.labels.max() == LIVE:
            vote.vary_like_live_prints(rows, np.where(live, owners, -1), seed)
        bags = owners + len(training.labels) * labels
        state = fit_perceptrons(rows, labels, shares, self.hidden, _FLOOR, seed, jobs, bags)
        if not liveness:
            return state
        groups = training.groups[owners[live]]
        if self.novelty:
            state |= vote.fit_strangeness(rows[live], groups, self.novelty, _FLOOR, jobs)
        slack = _SLACK * max(_ENOUGH_PEOPLE / len(np.unique(groups)), 1)
        return state | {"slack": np.array([slack], np.float32)}

    def describe(self, image: Prepared, state: State) -> Array:
        tiles = self._tiles(image)
        logits = class_logits(rows := self._rows(tiles), state)
        if "slack" not in state:  # textures, or a model of format 1
            return vote.with_strangers_spoof(logits, rows, state, tiles.fullness).mean(axis=0)
        logits = vote.live_against_the_rest(logits)
        logits = vote.with_strangers_spoof(logits, rows, state, tiles.fullness)
        return vote.wary_mean(logits, tiles.places, state["slack"][0])

    def _tiles(self, image: Prepared) -> Tiles:
        return tile_statistics(image, self.tile, self.levels, self.zones, self.filters)

    def _rows(self, tiles: Tiles) -> Array:
        return np.hstack([tiles.statistics[kind] for kind in self.statistics])

    def _measure(self, view: Prepared) -> Array:
        return self._rows(self._tiles(view))
