"""Every template of a gallery, in memory for searching."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ridgevein.core.stages import ALIKE, Array, Matcher
from ridgevein.gallery.templates import stacked
from ridgevein.io.formats.gallery_file import Transaction


class Roster(NamedTuple):
    revision: str
    identities: Array
    templates: Array

    @classmethod
    def read(cls, stored: Transaction) -> Self:
        """Each ID's first template comes before any second, since a search may stop early."""
        rows, seen = list(stored.templates()), Counter[str]()

        def turn(row: tuple[str, bytes]) -> int:
            seen[row[0]] += 1
            return seen[row[0]]

        rows.sort(key=turn)
        identities = np.array([identity for identity, _ in rows], object)
        templates = stacked([blob for _, blob in rows], stored.setting("form"))
        return cls(stored.setting("revision"), identities, templates)

    def adding(self, identity: str, templates: Array, revision: str) -> Roster:
        identities = np.r_[self.identities, np.array([identity] * len(templates), object)]
        return Roster(revision, identities, np.concatenate([self.templates, templates]))

    def ranked(
        self,
        matcher: Matcher,
        probe: Array,
        count: int,
        threshold: float,
        held: Callable[[str], Array],
    ) -> list[tuple[str, float]]:
        """The best IDs with their scores. For one, a match that no stranger reaches will do."""
        enough = max(ALIKE, threshold) if count == 1 else np.inf
        rows, scores = matcher.search(probe, self.templates, enough)
        best: dict[str, float] = {}
        for row in np.argsort(-scores, kind="stable"):
            best.setdefault(self.identities[rows[row]], float(scores[row]))
            if len(best) == count:
                break
        if len(rows) < len(self.templates):  # the search may have passed over their other templates
            for identity, score in best.items():
                best[identity] = float(
                    matcher.compare(probe[None], held(identity)).max(initial=score)
                )
        return sorted(best.items(), key=lambda item: -item[1])
