"""Writing files: none is ever half there, none replaces a user's, and none holds a formula."""

import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ridgevein.core.errors import InputError

# A mark is looked for in so much of each end of a file.
_MARKED_BYTES = 2**20


class Output(NamedTuple):
    """A kind of file that ridgevein writes, with the proof that a file is one of them."""

    kind: str
    recognises: Callable[[Path], bool]
    private: bool = False
    """Whether a new one is for its owner alone."""

    def require(self, path: Path) -> None:
        """The rule for every output. Ask before the long work. An empty file loses nothing."""
        require_writable(path)
        if path.exists() and path.stat().st_size and not self.recognises(path):
            raise InputError(
                f"{path} is not {self.kind} as ridgevein wrote it, and would be replaced; "
                "move it, or write somewhere else"
            )

    def write(self, path: Path, content: bytes) -> None:
        self.require(path)
        write_bytes(path, content, self.private)


def marked(pattern: bytes) -> Callable[[Path], bool]:
    """Recognises the files that have this regular expression near their start or end."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(_MARKED_BYTES)
            file.seek(max(file.tell(), path.stat().st_size - _MARKED_BYTES))
            return bool(re.search(pattern, start + file.read(), re.DOTALL))

    return recognises


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` once it is written whole. Links and modes are kept."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        if target.exists():
            scratch.touch()
            with suppress(PermissionError):  # some drives and shares have no modes
                shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes, private: bool = False) -> None:
    with atomic(path) as scratch:
        if private:
            scratch.touch(0o600)
        scratch.write_bytes(content)


def encoded(text: str) -> bytes:
    """A file's name in it may not be valid Unicode."""
    return text.encode(errors="backslashreplace")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encoded(text))


def require_writable(path: Path, folder: bool = False) -> None:
    """Fail now, rather than after the long work, if an output cannot go there."""
    target = Path(os.path.realpath(path))
    if target.exists():
        if not (target.is_dir() if folder else target.is_file()):
            raise InputError(f"{path}: expected a {'folder' if folder else 'file'} to write to")
        # The mode holds for root too, who could override it.
        if not target.stat().st_mode & stat.S_IWUSR:
            raise InputError(f"{path} is write-protected")
    home = target if folder else target.parent
    try:
        if target.is_file():
            target.open("r+b").close()
        tempfile.TemporaryFile(dir=next(p for p in (home, *home.parents) if p.exists())).close()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text
