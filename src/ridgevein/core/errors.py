"""The failures that users are told about in one message."""

import difflib
import os
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file or key, and the cause."""


class NotEnrolled(InputError):
    """A gallery has no such ID."""


class NoFinger(Exception):
    """An image holds nothing that can be judged. The message is the reason."""


def debugging() -> bool:
    """Whether failures should show their tracebacks."""
    return bool(os.environ.get("RIDGEVEIN_DEBUG"))


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """A message that names the nearest valid word."""
    choices = sorted(known)
    spelling = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).lower(), spelling, n=1)
    hint = f"; did you mean '{spelling[near[0]]}'?" if near else ""
    return f"unknown {kind} '{word}'{hint} (choose from: {', '.join(choices)})"


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    names = list(items)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def installing(extra: str) -> str:
    return (
        f'install the extra `{extra}`, with pip install ".[{extra}]" in a checkout '
        f'or pip install "WHEEL_FILE[{extra}]"'
    )
