"""The `dataset` of a spec for a folder or a CSV file. What cannot be told is asked, not guessed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import SPOOF_WORDS, name_key
from ridgevein.core.registry import registered
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.layouts.layout import Tree
from ridgevein.datasets.layouts.words import ALL_LIVE
from ridgevein.datasets.patterns import fields_of
from ridgevein.datasets.survey.paths import survey_paths
from ridgevein.datasets.survey.spreadsheet import lists_images, survey_table
from ridgevein.datasets.survey.vocabulary import LIVE_NAMES, role_of_word
from ridgevein.io.csvfile import column_name, read_table
from ridgevein.io.images import read_image

_VEIN_LAYOUTS = ("polyu", "sdumla", "fvusm", "mmcbnu", "utfvp", "vera")
_MOST_TEMPLATES = 8

Modality = Callable[[Sequence[Path]], str]


def dataset_keys(
    place: Path, given: dict[str, Any], modality_of: Modality
) -> tuple[dict[str, Any], str, list[str]]:
    """The keys, the modality, and remarks. `given` holds the keys that the user has set."""
    if place.is_dir() and not {"pattern", "layout"} & given.keys():
        tables = [path for path in sorted(place.glob("*.[cCtT][sS][vV]")) if lists_images(path)]
        if len(tables) > 1:
            raise InputError(f"{place}: give the one of {listing(p.name for p in tables)} to use")
        place = tables[0] if tables else place
    keys, modality, labels, remarks = (_of_table if place.is_file() else _of_folder)(
        place, given, modality_of
    )
    if modality != "textures" and labels is not None and "live" not in given | keys:
        keys |= _live_class(place, labels, modality)
    columns = {"columns": keys["columns"]} if "columns" in keys else {}
    return keys | given | columns, modality, remarks


def _of_table(
    path: Path, given: dict[str, Any], modality_of: Modality
) -> tuple[dict[str, Any], str, Any, list[str]]:
    keys, labels, remarks = survey_table(path, given)
    root, column = (
        Path(given.get("root") or keys.get("root", path.parent)),
        column_name(keys["columns"]["path"]),
    )
    files = [root / name.replace("\\", "/") for name in read_table(path, [column])[column]]
    return keys, modality_of(files), labels, remarks


def _of_folder(
    root: Path, given: dict[str, Any], modality_of: Modality
) -> tuple[dict[str, Any], str, Any, list[str]]:
    plain = {key: given[key] for key in ("exclude", "bit_depth") if key in given}
    tree = Tree.of(dataset := Dataset(layout="folders", path=root, **plain), "images")
    tree.require_fit(len(tree.names), [])
    modality = modality_of([root / name for name in tree.names])
    keys: dict[str, Any] = {"layout": "folders", "path": root}
    if {"pattern", "layout", "subject_pattern", "subfolders"} & given.keys():
        return keys, modality, None, []
    if known := _known_database(tree, modality, given):
        return keys | known, modality, None, []
    live = {name_key(given["live"])} - {ALL_LIVE} if "live" in given else LIVE_NAMES
    words = {
        role_of_word(w, live)
        for name in tree.names[:: -(-len(tree.names) // 500)]
        for w in name.replace("_", "/").split("/")
    }
    all_live = given.get("live") == ALL_LIVE
    labelled = not all_live and (modality != "veins" or bool(words & {"live", "spoof"}))
    found = survey_paths(
        tree.names,
        live,
        labelled,
        lambda name: read_image(root / name, dataset.bit_depth).shape,
        all_live,
    )
    _require_clear(root, found.templates, modality)
    keys["pattern"] = [each for each in found.templates if "{" in each] or None
    labels = found.classes
    if keys["pattern"] and labelled and not labels:
        fields = (fields_of(name, tuple(keys["pattern"])) or {} for name in tree.names)
        labels = list(dict.fromkeys(each["label"] for each in fields if "label" in each))
    return keys, modality, labels, found.remarks


def _known_database(tree: Tree, modality: str, given: dict[str, Any]) -> dict[str, Any] | None:
    for name in _VEIN_LAYOUTS if modality == "veins" else ("livdet",):
        layout, keys = registered("layout", name)(), {"layout": name}
        with suppress(InputError):
            if name != "livdet":
                return keys if layout.samples(Dataset(layout=name, path=tree.root), tree) else None
            sensors = given.get("sensor") or layout.sensors(tree)
            samples = layout.samples(Dataset(layout=name, path=tree.root, sensor=sensors), tree)
            if (
                layout.edition(samples)
                or layout.official_counts(samples)
                or "_" in samples[0].subject
            ):
                return keys | {"sensor": sensors}
    return None


def _require_clear(root: Path, templates: list[str], modality: str) -> None:
    advice = "Say what the paths tell, as in --set 'dataset.pattern={}'."
    if len(templates) > _MOST_TEMPLATES:
        raise InputError(
            f"{root}: its paths have many forms. " + advice.format("{label}/{subject}_*")
        )
    if unclear := [each for each in templates if "{?}" in each]:
        raise InputError(
            f"{root}: in {unclear[0]}, is the ? another finger, or a session of the same one? "
            + advice.format(unclear[0].replace("?", "finger"))
        )
    if modality == "veins" and not all("{subject}" in t or "{label}" in t for t in templates):
        raise InputError(
            f"{root}: which images are of one finger? " + advice.format("{subject}_{finger}_*")
        )


def _live_class(place: Path, labels: list[str], modality: str) -> dict[str, str]:
    if live := [label for label in labels if name_key(label) in LIVE_NAMES]:
        return (
            {"live": live[0]}
            if name_key(live[0]) != "live" and len(set(map(name_key, live))) == 1
            else {}
        )
    if modality == "veins" and not SPOOF_WORDS & set(map(name_key, labels)):
        return {}
    if labels:
        raise InputError(
            f"{place}: which of {listing(labels)} is the live class? Say so with "
            "--set dataset.live=NAME, or dataset.live=all if there is no spoof."
        )
    raise InputError(
        f"{place}: nothing in it says which prints are live. If all are, add "
        "--set dataset.live=all; or name the labels' place in dataset.pattern or dataset.columns."
    )
