"""A fitted method. All judging of images happens here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ridgevein.core.errors import NoFinger
from ridgevein.core.names import LIVE, SPOOF
from ridgevein.core.settings import portable
from ridgevein.core.stages import LOWEST_SCORE, Array, Prepared, Preprocess, State
from ridgevein.io.formats.model_file import write_model
from ridgevein.io.images import Source, grey_pixels
from ridgevein.method.describing import Fitted, Images, OneImage, for_all, joined, outputs_for
from ridgevein.method.guard import reason_to_refuse, strangeness
from ridgevein.method.method import Method
from ridgevein.method.plugin_check import trial_record
from ridgevein.method.traits import Traits

DETECTED = (SPOOF, LIVE)
PLAIN_FIELDS = (
    "bit_depth",
    "threshold",
    "calibration",
    "image_size",
    "refuses_other_sizes",
    "about",
)


class Verdict(NamedTuple):
    """What a model says of an image. It is true only if the image is live."""

    score: float
    """Higher means live. LOWEST_SCORE if the image could not be judged."""
    decision: str
    """`live`, `spoof`, or `none` if the image could not be judged."""
    reason: str = ""
    """Why it could not."""

    def __bool__(self) -> bool:
        return self.decision == LIVE


def refusal(reason: str) -> Verdict:
    return Verdict(LOWEST_SCORE, "none", reason)


def live_margin(class_scores: Array) -> Array:
    """How much better live fits than spoof. For an SVM, that is its decision value."""
    return (class_scores[:, -1] - class_scores[:, 0]) / 2


@dataclass(frozen=True)
class Model:
    """A trained detector, from `load_model` or `LivenessDetector.model_`.

    `judge` decides an image and `save` writes the model's file. It is immutable, so that one can
    serve any number of threads.
    """

    method: Method
    preprocess: Preprocess
    """The method's, with what that left open settled on the training images."""
    descriptor_states: Sequence[State]
    classifier_state: State = field(default_factory=dict)
    bit_depth: int = 16
    classes: tuple[str, ...] = DETECTED
    threshold: float = 0.0
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that turn the classifier's output into a liveness score."""
    image_size: tuple[int, int] | None = None
    """Width and height, if all training images had the same."""
    training_digests: frozenset[bytes] = frozenset()
    guard_state: State = field(default_factory=dict)
    """It also tells sensors apart, and refuses nothing unless the method has a guard."""
    refuses_other_sizes: bool = False
    """All that a model of format 1 can tell of another sensor."""
    members: Sequence[Self] = ()
    """If it is fused: their weights are its `classifier_state`, and it has no descriptors."""
    other_sensors: Sequence[Self] = ()
    """If it knows several, this is the first one's model, and these are the others'."""
    held_out: State = field(default_factory=dict)
    """By class, the scores of training images that were held out, if any were."""
    about: dict[str, Any] = field(default_factory=dict)
    """Facts about its training, for `ccp info`."""

    @property
    def descriptors(self) -> list[Fitted]:
        return list(zip(self.method.descriptor, self.descriptor_states, strict=not self.members))

    @property
    def sensors(self) -> list[Self]:
        """A model for each sensor that it knows."""
        return (
            [replace(self, other_sensors=()), *self.other_sensors] if self.other_sensors else [self]
        )

    def judge(self, image: Source, any_size: bool = False) -> Verdict:
        """Live or spoof, for a file or a uint8 or uint16 array. `any_size` skips the guard."""
        model = self.bare() if any_size or self.method.any_size else self
        return model.verdicts(OneImage(grey_pixels(image, self.bit_depth)))[0]

    def verdicts(self, images: Images) -> list[Verdict]:
        """One for each image, in order."""
        if self.other_sensors:
            found: dict[int, Verdict] = {}
            chosen = self.nearest_sensors(images)
            for number in np.unique(chosen):
                rows = np.flatnonzero(chosen == number)
                found |= dict(
                    zip(rows, self.sensors[number].verdicts(images.subset(rows)), strict=True)
                )
            return [found[row] for row in range(len(chosen))]
        guarded = self.method.guard is not None
        scores, reasons, traits = self.scored(images, guarded)
        verdicts = []
        for row, (verdict, size) in enumerate(
            zip(self._decided(scores), images.sizes, strict=True)
        ):
            reason = reasons[row] or self._objection(
                verdict, traits[row] if guarded else None, size
            )
            verdicts.append(refusal(reason) if reason else verdict)
        return verdicts

    def scored(self, images: Images, traits: bool = False) -> tuple[Array, list[str], Array]:
        """Each image's class scores, why it has none, and if asked its traits. Gaps are NaN."""
        reasons: list[list[str]] = []
        found = []

        def own_scores(model: Model) -> Array:
            extra: list[Fitted] = [(Traits(), {})] if traits and not reasons else []
            outputs, why = images.describe(model.preprocess, extra + model.descriptors)
            reasons.append(why)
            found.append(for_all(outputs.pop(0) if extra and outputs else None, why))
            return for_all(model.class_scores(joined(outputs)) if outputs else None, why)

        scores = self.fused(own_scores)
        return scores, [max(each) for each in zip(*reasons, strict=True)], found[0].astype("f4")

    def fused(self, score: Callable[[Model], Array]) -> Array:
        """`score(self)`; or, if it has members, the weighted sum of theirs."""
        if not self.members:
            return score(self)
        pairs = zip(self.classifier_state["weights"], self.members, strict=True)
        return sum((w * each.fused(score) for w, each in pairs), self.classifier_state["bias"][0])

    def nearest_sensors(self, images: Images) -> Array:
        """For each image, the sensor that it is most like, of those with its size if any has."""
        sensors = self.sensors
        fits = np.array(
            [[each.image_size in (None, size) for each in sensors] for size in images.sizes]
        )
        fits[~fits.any(axis=1)] = True
        distances = np.where(fits, 1e9, np.inf)
        for number, model in enumerate(sensors):
            if len(rows := np.flatnonzero(fits[:, number] & (fits.sum(axis=1) > 1))):
                outputs, reasons = images.subset(rows).describe(model.preprocess, [(Traits(), {})])
                distances[rows[[not why for why in reasons]], number] = [
                    strangeness(each, model.guard_state, live=False) for o in outputs for each in o
                ]
        return distances.argmin(axis=1)

    def template(self, image: Source) -> Array:
        """An image's features, for a matcher. Raises NoFinger."""
        images = OneImage(grey_pixels(image, self.bit_depth))
        outputs, (reason,) = images.describe(self.preprocess, self.descriptors)
        if reason:
            raise NoFinger(reason)
        return joined(outputs)[0]

    def describe(self, image: Prepared) -> Array:
        """The features of a prepared image, as a stack of one."""
        return joined(outputs_for(image, self.descriptors))

    def class_scores(self, features: Array) -> Array:
        """The classifier's own, of shape (images, classes)."""
        return np.asarray(self.method.classifier.score(features, self.classifier_state), float)

    def liveness(self, class_scores: Array) -> Array:
        """The calibrated score of each row."""
        slope, offset = self.calibration
        return slope * live_margin(class_scores) + offset

    def bare(self) -> Self:
        """The same scores, for any image with a finger."""
        method = self.method.model_copy(update={"guard": None})
        others = [each.bare() for each in self.other_sensors]
        return replace(self, method=method, other_sensors=others, refuses_other_sizes=False)

    def save(self, path: Path | str) -> None:
        """Write the file that `load_model` and `ccp predict` read."""
        write_model(Path(path), self._record(), self.arrays(trial=True))

    def arrays(self, trial: bool = False) -> State:
        """All that it learned, by the names that its file uses; and its plug-ins' `trial`."""
        states = {f"descriptor{n}": state for n, state in enumerate(self.descriptor_states)}
        states |= {"classifier": self.classifier_state, "guard": self.guard_state}
        states["held_out"] = self.held_out
        if trial and not self.members:
            states["trial"] = trial_record(
                self.descriptors, self.method.classifier, self.classifier_state
            )
        for part in ("members", "other_sensors"):
            states |= {f"{part}{n}": m.arrays(trial) for n, m in enumerate(getattr(self, part))}
        raw = {"training_digests": b"".join(sorted(self.training_digests))}
        raw |= {"camera": self.preprocess.camera} if self.preprocess.camera else {}
        named = {
            f"{part}.{k}": array for part, state in states.items() for k, array in state.items()
        }
        return named | {key: np.frombuffer(each, np.uint8) for key, each in raw.items()}

    def _record(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in PLAIN_FIELDS} | {
            "method": portable(self.method.filled_in()),
            "preprocess": self.preprocess.model_dump(mode="json"),
            "members": [each._record() for each in self.members],
            "other_sensors": [each._record() for each in self.other_sensors],
        }

    def _decided(self, class_scores: Array) -> Iterator[Verdict]:
        if self.classes == DETECTED:
            scores = self.liveness(class_scores)
            chosen = (scores >= self.threshold).astype(int)
        else:
            scores, chosen = class_scores.max(axis=1), class_scores.argmax(axis=1)
        return map(
            Verdict, scores.tolist(), (self.classes[number] for number in chosen), strict=True
        )

    def _objection(self, verdict: Verdict, traits: Array | None, size: tuple[int, int]) -> str:
        if not np.isfinite(verdict.score):
            return "the method gave no finite score"
        unlike = "" if traits is None else reason_to_refuse(traits, self.guard_state, bool(verdict))
        if (unlike or self.refuses_other_sizes) and self.image_size not in (None, size):
            found, trained = ("x".join(map(str, each or ())) for each in (size, self.image_size))
            return f"another sensor: the image is {found} and the training images were {trained}"
        return unlike
