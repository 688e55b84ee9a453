"""Enrolling, verifying and identifying fingers."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ridgevein.core.errors import InputError, NoFinger, NotEnrolled
from ridgevein.core.settings import flattened
from ridgevein.core.stages import ALIKE, CAMERA_FINGERS, LOWEST_SCORE, Array
from ridgevein.core.workers import Workers
from ridgevein.gallery import thresholds
from ridgevein.gallery.calibration import calibrated
from ridgevein.gallery.camera import (
    camera_fingers,
    forget_telling_camera,
    learn_camera,
)
from ridgevein.gallery.enrolment import (
    all_frames,
    checked_id,
    ranked_frames,
    require_one_finger,
    require_plain_finger,
    require_unclaimed,
)
from ridgevein.gallery.reader import Frame, Reader, detector_in, objection_to
from ridgevein.gallery.roster import Roster
from ridgevein.gallery.templates import (
    BEST,
    default_point,
    form_of,
    matcher_of,
    matching_model,
    stacked,
    stored_keys,
)
from ridgevein.gallery.thresholds import OperatingPoint
from ridgevein.io.batches import is_one_image, listed
from ridgevein.io.formats.gallery_file import Transaction, back_up, exists, transaction
from ridgevein.io.images import Source
from ridgevein.method.model import Model

log = logging.getLogger(__name__)


class Verification(NamedTuple):
    accepted: bool
    score: float
    threshold: float
    reason: str = ""
    """Why the image could not be compared."""

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        why = self.reason or f"score {self.score:.3f}, threshold {self.threshold:.3f}"
        return f"{'accepted' if self.accepted else 'rejected'} ({why})"


class Identification(NamedTuple):
    identity: str
    """Empty for a stranger."""
    score: float
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.identity)


def unidentified(reason: str) -> Identification:
    return Identification("", LOWEST_SCORE, reason)


class Candidate(NamedTuple):
    rank: int
    identity: str
    score: float
    accepted: bool
    """Whether it beats what a stranger would score in a gallery this size."""
    reason: str = ""


def no_candidate(reason: str) -> Candidate:
    return Candidate(1, "", LOWEST_SCORE, False, reason)


class Gallery:
    """A gallery file. An ID is one finger; an image is a path, or a uint8 or uint16 array.

    Threads may share one, and processes may share the file. `method` holds the keys of a spec,
    for a gallery that `enroll` has yet to create; the default is the best matcher.
    """

    def __init__(self, path: Path | str, method: Mapping[str, Any] | None = None) -> None:
        self.path = Path(path)
        self._asked = None if method is None else matching_model(dict(method), "spec")
        self._loaded: Roster | None = None
        self._read_by: tuple[str, Reader] | None = None

    @cached_property
    def model(self) -> Model:
        with transaction(self.path) as stored:
            model = matching_model(stored.setting("method"), self.path)
        had, asked = (flattened(stored_keys(each)) for each in (model, self._asked or model))
        for key in (key for key in had if had[key] != asked.get(key)):
            raise InputError(
                f"{self.path} was created with another method, which cannot change: its {key} is "
                f"{had[key]}, not {asked.get(key)}. Later enrolments need no keys."
            )
        return model

    def enroll(
        self,
        identity: str,
        images: Iterable[Source],
        force: bool = False,
        *,
        best: int | None = None,
        replace: bool = False,
        liveness: Path | str | None = None,
    ) -> int:
        """Add images of one finger, all or none, and return how many templates it now has.

        Unless forced, refuses images that do not match the ID's others, and a finger that is
        already held under another ID. `best` takes so many of a burst, and `replace` drops the
        ID's old templates. `liveness` is a model's file, which judges every image from now on.
        """
        if best is not None and best < 1:
            raise InputError(f"best needs at least 1; got {best}")
        identity, images, new = checked_id(identity), listed(images), not exists(self.path)
        model = (self._asked or matching_model(BEST, "")) if new else self.model
        reader, point, known = Reader(model), default_point(model), False
        if not new:
            with transaction(self.path) as stored:
                reader, known = self._reader(stored), bool(stored.count(identity))
                point = (found := stored.setting("operating_point")) and OperatingPoint(*found)
        if liveness:
            detector, detector_text = detector_in(Path(liveness))
            reader = reader._replace(detector=detector)
        burst = ranked_frames(reader, images, point) if best else all_frames(reader, images)
        if not force and (replace or not known):
            require_plain_finger(reader.model, burst)
        frames = burst[:best]
        templates, names = np.stack([f.template for f in frames]), [f.name for f in frames]
        if new and not force:  # before there is a file to leave behind
            require_one_finger(
                matcher_of(model), self._known(point), identity, templates[:0], templates, names
            )
        settings = {
            "method": stored_keys(model),
            "form": form_of(templates[0]),
            "operating_point": point,
        }
        with transaction(self.path, write=True, create=settings) as stored:
            if matching_model(stored.setting("method"), self.path) != model:
                raise InputError(f"{self.path} has just been created with another method")
            if not reader.detector and self._reader(stored).detector:
                raise InputError(f"{self.path} has just been given a detector; enrol again")
            if liveness:
                stored.set("liveness", detector_text)
                stored.touch()
            return self._add(stored, model, identity, frames, force, replace)

    def verify(self, identity: str, image: Source | Iterable[Source]) -> Verification:
        """Is this image, or this burst of them, that ID's finger? The result is true if so."""
        images = listed([image] if is_one_image(image) else image)  # type: ignore[arg-type,list-item]
        with transaction(self.path) as stored:
            references = self._enrolled(stored, identity)
            point, reader = self._point(stored), self._reader(stored)
        frames = list(map(reader.frame, images))
        probes = list({f.template.tobytes(): f.template for f in frames if not f.reason}.values())
        threshold = point.to_verify(len(references), max(len(probes), 1))
        if reason := objection_to(frames):
            return Verification(False, LOWEST_SCORE, threshold, reason)
        score = float(matcher_of(self.model).compare(np.stack(probes), references).max())
        return Verification(score >= threshold, score, threshold)

    def identify(self, image: Source) -> Identification:
        """The best-matching ID, if it beats what a stranger would score in a gallery this size."""
        (best,) = self.candidates(image, 1)
        return Identification(best.identity if best.accepted else "", best.score, best.reason)

    def candidates(self, image: Source, count: int) -> list[Candidate]:
        """The best-matching IDs, the best first; or one row with the reason why there are none."""
        if count < 1:
            raise InputError(f"top needs at least 1; got {count}")
        with transaction(self.path) as stored:
            roster, point, reader = self._roster(stored), self._point(stored), self._reader(stored)
        if (frame := reader.frame(image)).reason or not len(roster.identities):
            return [no_candidate(frame.reason or "the gallery is empty")]

        def held(identity: str) -> Array:
            with transaction(self.path) as stored:
                return self._templates(stored, identity)

        threshold = point.to_search(len(roster.identities))
        ranked = roster.ranked(matcher_of(self.model), frame.template, count, threshold, held)
        return [Candidate(n, *found, found[1] >= threshold) for n, found in enumerate(ranked, 1)]

    def reader(self) -> Reader:
        """Its model, with what it has learned of the camera, and its detector."""
        with transaction(self.path) as stored:
            return self._reader(stored)

    def load(self) -> tuple[Roster, OperatingPoint]:
        """Read the templates now, not in the first search. They stay until the file changes."""
        with transaction(self.path) as stored:
            return self._roster(stored), self._point(stored)

    def roster(self) -> Roster:
        """The same, for a gallery that may have no threshold yet."""
        with transaction(self.path) as stored:
            return self._roster(stored)

    def backup(self, copy: Path | str) -> int:
        """Copy the file safely while it is in use, and return the number of IDs."""
        return back_up(self.path, Path(copy))

    def identities(self) -> dict[str, int]:
        """Each ID with its number of templates."""
        with transaction(self.path) as stored:
            return stored.counts()

    def templates(self, identity: str) -> Array:
        """An ID's templates, stacked."""
        with transaction(self.path) as stored:
            return self._enrolled(stored, identity)

    def remove(self, identity: str) -> int:
        """Erase an ID's templates from the file, and return how many there were."""
        with transaction(self.path, write=True) as stored:
            if not (count := stored.remove(checked_id(identity))):
                raise self._not_enrolled(identity)
            forget_telling_camera(stored)
        self._loaded = None
        return count

    def calibrate(
        self, fmr: float = thresholds.DEFAULT_FMR, jobs: int | None = None, quiet: bool = True
    ) -> dict[str, Any]:
        """Fit the threshold to the enrolled fingers, each taken as an impostor of the others."""
        with transaction(self.path, write=True) as stored:  # to be refused before the work
            roster = self._roster(stored)
        return calibrated(self.path, roster, matcher_of(self.model), fmr, Workers(jobs, quiet))

    def reset_threshold(self) -> float | None:
        """Go back to the threshold that calibration lowered, or else to the method's default."""
        default = default_point(self.model)
        with transaction(self.path, write=True) as stored:
            point = stored.setting("lowered_from", optional=True) or default
            stored.set("operating_point", point)
            stored.set("lowered_from", None)
        return point[0] if point else None

    def _templates(self, stored: Transaction, identity: str) -> Array:
        return stacked([blob for _, blob in stored.templates(identity)], stored.setting("form"))

    def _enrolled(self, stored: Transaction, identity: str) -> Array:
        if not len(held := self._templates(stored, checked_id(identity))):
            raise self._not_enrolled(identity)
        return held

    def _add(
        self,
        stored: Transaction,
        model: Model,
        identity: str,
        frames: list[Frame],
        force: bool,
        replace: bool,
    ) -> int:
        templates, matcher = np.stack([frame.template for frame in frames]), matcher_of(model)
        old = self._templates(stored, identity)
        held = templates[:0] if replace else old
        if not force:
            point, (_, owners, enrolled) = self._point(stored), self._roster(stored)
            require_one_finger(matcher, point, identity, held, templates, [f.name for f in frames])
            require_unclaimed(matcher, point, identity, templates, owners, enrolled)
            if replace and len(old) and matcher.compare(templates, old).max() < point[0]:
                log.warning("'%s' is now another finger: its old templates do not match.", identity)
        known, seeing = {template.tobytes() for template in held}, self._reader(stored).model
        if known and seeing.preprocess.camera:  # an image may have come before the profile
            known |= {
                f.template.tobytes() for f in frames if _bare_template(model, f.pixels) in known
            }
        fresh = [b for b in dict.fromkeys(t.tobytes() for t in templates) if b not in known]
        if repeats := len(frames) - len(fresh):
            log.info("%d image(s) repeat what '%s' already holds.", repeats, identity)
        wanted = not stored.count(identity) and camera_fingers(stored) < CAMERA_FINGERS
        if wanted and (not force or self._is_unlike_all(stored, model, templates[0])):
            learn_camera(stored, seeing, frames[0].pixels)
        replaced, loaded, before = (
            replace and stored.remove(identity),
            self._loaded,
            stored.setting("revision"),
        )
        for blob in fresh:
            stored.add(identity, blob)
        if replaced:
            forget_telling_camera(stored)
        elif loaded and loaded.revision == before:  # should the commit fail, no revision is this
            added = stacked(fresh, stored.setting("form"))
            self._loaded = loaded.adding(identity, added, stored.setting("revision"))
        return len(held) + len(fresh)

    def _roster(self, stored: Transaction) -> Roster:
        if (loaded := self._loaded) is None or loaded.revision != stored.setting("revision"):
            self._loaded = loaded = Roster.read(stored)
        return loaded

    def _is_unlike_all(self, stored: Transaction, model: Model, template: Array) -> bool:
        """One finger under many IDs would pass for a part of the camera."""
        if default_point(model) is None:  # its scores have no known scale
            return False
        enrolled = self._roster(stored).templates
        return not len(enrolled) or matcher_of(model).search(template, enrolled)[1].max() < ALIKE

    def _reader(self, stored: Transaction) -> Reader:
        known, revision = self._read_by, stored.setting("revision")
        if known is None or known[0] != revision:
            self._read_by = known = revision, Reader.of(stored, self.path)
        return known[1]

    def _point(self, stored: Transaction) -> OperatingPoint:
        return self._known(stored.setting("operating_point"))

    def _known(self, point: Sequence[float] | None) -> OperatingPoint:
        if point is None:
            raise InputError(
                f"{self.path}: this method has no default threshold. `vein calibrate` fits one; "
                "until then, enrolling needs --force."
            )
        return OperatingPoint(*point)

    def _not_enrolled(self, identity: str) -> InputError:
        return NotEnrolled(f"{self.path}: '{identity}' is not enrolled")


def _bare_template(model: Model, image: Source) -> bytes:
    try:
        return model.template(image).tobytes()
    except NoFinger:
        return b""
