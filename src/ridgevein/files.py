"""Writing files so that none is ever half there, and none holds a formula."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgevein.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` once the block has written it whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def require_writable(path: Path, folder: bool = False) -> None:
    """Fail now, rather than after the long work, if an output cannot go there."""
    if path.exists() and path.is_dir() != folder:
        raise InputError(f"{path}: expected a {'folder' if folder else 'file'} to write to")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    home = nearest.parent if nearest == path and not folder else nearest
    try:
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text
