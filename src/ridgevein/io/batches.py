"""Applying something to the image files and folders that a user names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ridgevein.core.errors import InputError
from ridgevein.core.workers import Workers
from ridgevein.io.images import Source, UnreadableImage, find_images


def named_images(places: Sequence[Path]) -> list[Path]:
    paths = []
    for place in places:
        if not (found := list(find_images(place)) if place.is_dir() else [place]):
            raise InputError(f"{place}: expected a folder with images; found none in it")
        paths += found
    return paths


def listed_images(file: Path) -> list[Path]:
    """A path on each line, which counts from the file's folder."""
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file}: expected a list of images as UTF-8 text") from None
    if not (names := [name for line in lines if (name := line.strip().strip('"'))]):
        raise InputError(f"{file}: expected an image's path on each line; found none")
    return [file.parent / name.replace("\\", "/") for name in names]


def each_image[Result](
    work: Callable[[Path], Result], paths: Sequence[Path], workers: Workers
) -> Iterator[tuple[Path, Result | UnreadableImage]]:
    """Carries on past a file that cannot be read, giving its error in place of a result."""
    results = workers.map(partial(_attempt, work), paths, len(paths), "Scoring", 4)
    return zip(paths, results, strict=True)


def _attempt[Result](work: Callable[[Path], Result], path: Path) -> Result | UnreadableImage:
    try:
        return work(path)
    except UnreadableImage as error:
        return error


def is_one_image(images: object) -> bool:
    shape = getattr(images, "shape", ())
    return (
        isinstance(images, str | Path | bytes) or len(shape) == 2 or shape[2:] in ((1,), (3,), (4,))
    )


def listed(images: Iterable[Source]) -> list[Source]:
    """Refuses a lone image, which would otherwise be taken apart into letters or rows."""
    if is_one_image(images) or not (found := list(images)):
        raise InputError("expected a list of one or more images, each a path or an array")
    return found
