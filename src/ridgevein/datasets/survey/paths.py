"""Templates for the paths of a folder's images, from the words in them and how they vary."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ridgevein.core.errors import listing
from ridgevein.datasets.survey.vocabulary import DATE, role_of_word

_NAMED_PART = (
    rf"(?i:(?:subject|person|user|session|finger|sensor)[ _-]\d+|bona[ _-]fide|{DATE}(?!\d))"
)
_FEWEST_PEOPLE = 4  # fewer values may as well be days or sites
_MOST_CLASSES, _FINGERS = 8, 10


@dataclass(eq=False)
class Column:
    """One place in the paths of one shape."""

    values: list[str]
    role: str
    after: str
    """The separator that follows it."""

    @property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.values))


@dataclass
class Survey:
    templates: list[str]
    classes: list[str]
    """If no class is known to be live, the values that look like classes."""
    remarks: list[str]


def survey_paths(
    names: Sequence[str],
    live: set[str],
    labelled: bool,
    size_of: Callable[[str], object],
    all_live: bool = False,
) -> Survey:
    """`labelled` says whether classes are expected. `size_of` tells sensors apart."""
    shapes = defaultdict(list)
    for name in names:
        words, separators = _split(name)
        roles = tuple(role_of_word(word, live) for word in words)
        shapes[tuple(r if r in ("live", "spoof") else "" for r in roles), separators].append(
            (name, words, roles)
        )
    groups = [
        ([name for name, _, _ in rows], _columns(rows, separators))
        for (_, separators), rows in shapes.items()
    ]
    classes = _place_labels([columns for _, columns in groups]) if labelled else []
    remarks: list[str] = []
    for own, columns in groups:
        _place_sensor(columns, own, size_of)
        remarks += _place_people(columns, labelled or all_live)
    ranked = sorted((columns for _, columns in groups), key=len, reverse=True)
    templates = list(dict.fromkeys(map(_template, ranked)))
    # Without its leading stars, a longer template would also fit the paths of a shorter one.
    if len(short := {re.sub(r"^(\*/)+", "", each) for each in templates}) == 1:
        templates = list(short)
    return Survey(templates, classes, list(dict.fromkeys(remarks)))


def _split(name: str) -> tuple[list[str], tuple[str, ...]]:
    """Folders are whole words, and a file's name is cut at its separators."""
    *folders, stem = name.rpartition(".")[0].split("/")
    pieces = re.findall(rf"({_NAMED_PART}|[^ _.-]+)([ _.-]*)", stem) or [(stem, "")]
    return [*folders, *(word for word, _ in pieces)], (
        *"/" * len(folders),
        *(after for _, after in pieces),
    )


def _columns(
    rows: list[tuple[str, list[str], tuple[str, ...]]], separators: tuple[str, ...]
) -> list[Column]:
    columns = []
    for n, after in enumerate(separators):
        role, count = Counter(roles[n] for _, _, roles in rows).most_common(1)[0]
        if count < len(rows) and role != "material":
            role = ""
        columns.append(Column([words[n] for _, words, _ in rows], role, after))
    return columns


def _place_labels(groups: list[list[Column]]) -> list[str]:
    """Marks the labels and materials. If no word says live, returns the likely classes."""
    lives = [columns for columns in groups if any(c.role == "live" for c in columns)]
    at = next((n for n, c in enumerate(lives[0]) if c.role == "live")) if lives else 0
    for columns in groups:
        marked = [c for c in columns if c.role in ("live", "spoof")]
        if not marked and lives:  # a material stands where the live images say live
            marked = columns[at : at + 1]
        elif not marked:
            few = (c for c in columns[: -1 or None] if not c.role or c.role == "material")
            marked = [c for c in few if 2 <= len(c.distinct) <= _MOST_CLASSES][:1]
        spoof = [c.role for c in marked] == ["spoof"]
        for column in marked:
            column.role = "label" if column is marked[0] else "*"
        if spoof and lives and not any(c.role == "material" for c in columns):
            # A folder that the live images lack is a material.
            folders = [
                [c for c in each if c.after == "/" and not c.role] for each in (columns, lives[0])
            ]
            below = [c for c in columns[columns.index(marked[0]) + 1 :][:1] if c in folders[0]]
            if len(folders[0]) > len(folders[1]) and below:
                below[0].role = "material"
    if lives:
        return []
    return list(
        dict.fromkeys(v for each in groups for c in each if c.role == "label" for v in c.distinct)
    )


def _place_sensor(
    columns: list[Column], names: list[str], size_of: Callable[[str], object]
) -> None:
    """A few folders, each with an image size of its own."""
    for column in columns:
        if not column.role and column.after == "/" and 2 <= len(column.distinct) < _MOST_CLASSES:
            sizes = defaultdict(set)
            step = max(len(names) // 40, 1)
            for value, name in list(zip(column.values, names, strict=True))[::step]:
                sizes[value].add(size_of(name))
            if (
                all(len(each) == 1 for each in sizes.values())
                and len(set().union(*sizes.values())) > 1
            ):
                column.role = "sensor"


def _place_people(columns: list[Column], for_liveness: bool) -> list[str]:
    """The last number counts the shots. Before it come the person, and then the finger."""
    images, remarks = len(columns[0].values), []
    varying = [c for c in columns if not c.role and 1 < len(c.distinct) < images]
    free = [c for c in varying if c is not columns[-1]]
    if not any(c.role == "subject" for c in columns):
        many = [c for c in free if len(c.distinct) >= _FEWEST_PEOPLE] or free[:1] * (len(free) == 1)
        if many:
            many[0].role = "subject"
    person = next((c for c in columns if c.role == "subject"), None)
    for column in (c for c in columns if c.role == "finger" and not person):
        if len(column.distinct) <= _FINGERS:  # everyone's thumb is not one finger
            column.role = "*"
    for column in free:
        if column is person:
            continue
        if person and column.values == person.values:  # the name repeats its folder
            column.role = "*"
        elif for_liveness:
            remarks.append(
                f"One field of the paths, whose values are {listing(column.distinct, 3)}, is not "
                "used. If it is the finger or the session, say so in dataset.pattern."
            )
        else:  # other fingers taken for the same one, or the reverse, would falsify every rate
            column.role = "?"
    return remarks


def _template(columns: list[Column]) -> str:
    text = "".join((f"{{{c.role}}}" if c.role not in ("", "*") else "*") + c.after for c in columns)
    return re.sub(r"\*([ _.-]+\*)+$", "*", text)
