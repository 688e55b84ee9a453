"""What an enrolment must pass before it is stored."""

import logging
import unicodedata

import numpy as np

from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import name_key
from ridgevein.core.stages import Array, Matcher
from ridgevein.gallery.reader import Frame, Reader, objection_to
from ridgevein.gallery.templates import matcher_of
from ridgevein.gallery.thresholds import CONSISTENCY_RATE, OperatingPoint
from ridgevein.io.images import Source, UnreadableImage
from ridgevein.method.model import Model

_LONGEST_ID = 200
# Of the doubt that refuses a probe. The matcher stops a probe that is no finger, but only as long
# as nothing like it was enrolled.
_PLAIN = 0.5

log = logging.getLogger(__name__)


def checked_id(identity: str) -> str:
    """One spelling for an accent, however the keyboard composed it."""
    identity = unicodedata.normalize("NFC", str(identity)).strip()
    if not identity or len(identity) > _LONGEST_ID or not identity.isprintable():
        raise InputError(f"an ID is 1 to {_LONGEST_ID} printable characters; got {identity[:40]!r}")
    return identity


def all_frames(reader: Reader, images: list[Source]) -> list[Frame]:
    frames = [reader.frame(image, number) for number, image in enumerate(images)]
    for frame in (frame for frame in frames if frame.reason):
        raise InputError(f"{frame.name}: {frame.reason}; nothing was enrolled")
    return frames


def ranked_frames(
    reader: Reader, images: list[Source], point: OperatingPoint | None
) -> list[Frame]:
    """Of a burst, by quality. Unusable frames are skipped, and so are those of another finger."""
    frames, skipped = [], {}
    for number, image in enumerate(images):
        try:
            frames.append(reader.frame(image, number))
        except UnreadableImage as error:
            skipped[str(error.path)] = error.cause
    if not frames or (why := objection_to(frames)):
        cause = why if frames else next(iter(skipped.values()))
        raise InputError(
            f"{listing([*skipped, *(f.name for f in frames)], 2)}: {cause}; nothing was enrolled"
        )
    skipped |= {frame.name: frame.reason for frame in frames if frame.reason}
    frames = list({f.template.tobytes(): f for f in frames if not f.reason}.values())
    if point and len(frames) > 2:
        from scipy.sparse.csgraph import connected_components

        templates = np.stack([frame.template for frame in frames])
        scores = matcher_of(reader.model).compare(templates, templates)
        _, fingers = connected_components(scores >= point.for_rate(CONSISTENCY_RATE, len(frames)))
        counts = np.bincount(fingers)
        if counts.max() > 1 and 2 * counts.max() <= counts[counts > 1].sum():
            one, other = (frames[np.argmax(fingers == n)].name for n in np.argsort(-counts)[:2])
            raise InputError(
                f"{one} and {other} show different fingers, and no finger is in most of the "
                "images; nothing was enrolled"
            )
        if counts.max() > 1:
            odd = [f.name for f, n in zip(frames, fingers, strict=True) if n != counts.argmax()]
            skipped |= dict.fromkeys(odd, "unlike the others")
            frames = [frame for frame in frames if frame.name not in odd]
    for name, reason in skipped.items():
        log.info("Skipped %s: %s", name, reason)
    stage = reader.model.preprocess
    return sorted(frames, key=lambda frame: -stage.capture_quality(frame.pixels))


def require_plain_finger(model: Model, frames: list[Frame]) -> None:
    if all(model.preprocess.doubt(frame.pixels) > _PLAIN for frame in frames):
        raise InputError(
            f"{listing(frame.name for frame in frames)}: not plainly a finger, and `vein inspect "
            "--out` draws why; nothing was enrolled (--force overrides)"
        )


def require_one_finger(
    matcher: Matcher,
    point: OperatingPoint,
    identity: str,
    held: Array,
    templates: Array,
    names: list[str],
) -> None:
    """Each new image must link to the held ones (or the first), directly or through others."""
    both = np.concatenate([held, templates])
    linked = np.arange(len(both)) < max(len(held), 1)
    threshold = point.for_rate(CONSISTENCY_RATE, max(len(both) - 1, 1))
    matches = matcher.compare(templates, both) >= threshold
    for _ in names:
        linked[len(held) :] |= matches[:, linked].any(axis=1)
    if strays := [name for name, good in zip(names, linked[len(held) :], strict=True) if not good]:
        others = f"the images already enrolled as '{identity}'" if len(held) else names[0]
        raise InputError(
            f"{listing(strays)}: not the same finger as {others}; "
            "nothing was enrolled (--force overrides)"
        )


def require_unclaimed(
    matcher: Matcher,
    point: OperatingPoint,
    identity: str,
    templates: Array,
    owners: Array,
    enrolled: Array,
) -> None:
    """Neither the ID nor a new template may be like one of another ID."""
    if not len(owners):
        return
    key, held = name_key(identity), set(owners)
    if identity not in held and (alike := [name for name in held if name_key(name) == key]):
        raise InputError(
            f"'{identity}' is spelt like '{alike[0]}', which is enrolled; use that ID, or --force "
            "to keep the two apart"
        )
    threshold = point.to_search(len(templates) * len(owners))
    for template in templates:
        rows, scores = matcher.search(template, enrolled)
        if rivals := set(owners[rows[scores >= threshold]]) - {identity}:
            raise InputError(
                f"this finger is already enrolled as {listing(map(repr, sorted(rivals)))}; "
                f"--force enrols it as '{identity}' too"
            )
