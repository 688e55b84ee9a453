"""`ridgevein init --from`: a first spec for a user's own data."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ridgevein.api.shipped import configs_folder
from ridgevein.core.errors import InputError, NoFinger, listing
from ridgevein.core.names import LIVE, SPOOF
from ridgevein.core.registry import registered
from ridgevein.core.settings import checked
from ridgevein.datasets.database import read_database
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.sample import TEST, Sample, finger_of
from ridgevein.datasets.survey.dataset_keys import dataset_keys
from ridgevein.experiment.protocols.protocol import Pool, recorded_units
from ridgevein.experiment.spec.file import load_one
from ridgevein.experiment.spec.spec import Spec
from ridgevein.io.files import Output, encoded
from ridgevein.io.images import read_image
from ridgevein.report.formats import wrapped

_LOOKED_AT = 12
_COMMENTS = {
    "pattern": "what an image's path tells; * is anything",
    "columns": "the file's header for each column",
    "root": "the folder from which its paths count",
    "live": "the live class",
    "sensor": "each has its own guard and rates",
    "descriptor": "the recommended method; `ridgevein list` has the others",
    "calibration": "places the threshold on held-out people",
    "protocol": "who trains and who is tested",
}


def write_experiment(data: Path, folder: Path, overrides: Sequence[str]) -> dict[str, Any]:
    """Write experiment.yaml, and return what was found. `overrides` answer its questions."""
    given, out = load_one({}, overrides), folder / "experiment.yaml"
    if not data.exists():
        raise InputError(f"{data}: expected a folder of images or a CSV file; found nothing")
    own = given.pop("dataset", None) or {}
    told = given.get("modality") or ("textures" if given.get("task") == "textures" else None)
    dataset, modality, remarks = dataset_keys(
        data.resolve(), own, lambda files: told or _modality(files, own, data)
    )
    dataset = {key: value for key, value in dataset.items() if value is not None}
    samples = read_database(checked(Dataset, dataset, data), modality).samples
    method, cautions = _method_and_protocol(samples, modality)
    if given.keys() & {"descriptor", "fuse"}:
        del method["descriptor"]
    keys = {"dataset": dataset, **method, **given}
    spec = Spec.of(keys, out)
    samples = spec.tasks[0].as_read(spec.dataset, samples)
    evaluable = True
    try:
        spec.protocol.split(Pool(samples, [s.name.encode() for s in samples], len(samples), 0))
    except InputError as error:
        cautions.append(f"As it is, it cannot be evaluated: {error}.")
        evaluable = False
    found = _facts(samples, modality)
    lines = [*map(wrapped, _described(found)), *map(wrapped, remarks + cautions)]
    text = "".join(f"# {line}\n" for each in lines for line in each.splitlines()) + _as_yaml(
        keys, folder
    )
    Output("this spec", lambda path: path.read_bytes() == encoded(text)).write(out, encoded(text))
    steps = [f"ridgevein run {out} --out runs/first"]
    if spec.tasks[0].name == "liveness":
        train = f"ccp train {out} --model my.model"
        steps = [*steps, train] if evaluable else [train]
    summary = "\n".join(
        [*lines, "", f"Wrote {out}. Check it, and then:", *(f"  {s}" for s in steps)]
    )
    return found | {"spec": str(out), "remarks": remarks + cautions, "summary": summary}


def _modality(files: Sequence[Path], keys: dict[str, Any], data: Path) -> str:
    """By where a finger is found. Ridges are the stricter test, so they are tried first."""
    depth = checked(
        Dataset, {"layout": "synthetic", "bit_depth": keys.get("bit_depth", 16)}, data
    ).bit_depth
    images = [read_image(path, depth) for path in files[:: -(-len(files) // _LOOKED_AT)]]
    for name in ("prints", "veins"):
        stage, fingers = registered("modality", name).preprocess_class()(), 0
        for pixels in images:
            with suppress(NoFinger):
                stage.resolved([pixels]).prepare(pixels)
                fingers += 1
        if 2 * fingers > len(images):
            return name
    raise InputError(
        f"{data}: are these prints or veins? No finger was found in most of those tried. "
        "Say so with --set modality=prints or modality=veins, or --set task=textures."
    )


def _method_and_protocol(samples: list[Sample], modality: str) -> tuple[dict[str, Any], list[str]]:
    labels, cautions = {sample.label for sample in samples}, list[str]()
    recognising = modality == "veins" and SPOOF not in labels
    name = (
        "vein-best"
        if recognising
        else {"prints": "liveness-fast", "veins": "vein-liveness"}.get(modality)
    )
    shipped = (
        yaml.safe_load((configs_folder() / f"{name}.yaml").read_bytes())
        if name
        else {"descriptor": "lbp"}
    )
    # Each descriptor brings its own stages, so that a user can swap it for another.
    left_out = ("dataset", "preprocess", "classifier", "seed")
    keys = {key: value for key, value in shipped.items() if key not in left_out}
    if recognising:
        return keys, cautions
    protocol = "official" if any(sample.split == TEST for sample in samples) else "cross-validation"
    keys["protocol"] = protocol
    if not recorded_units(samples):
        keys["protocol"] = {"name": protocol, "group": "image"}
        cautions.append(
            "Nothing tells whose finger an image shows, so one person may be in both training and "
            "test, and the figures will be optimistic. To mend that, give the subject in "
            "dataset.pattern or dataset.columns, and remove protocol.group."
        )
    if labels == {LIVE}:
        cautions.append("There is no spoof, so only the BPCER can be measured.")
    return keys, cautions


def _facts(samples: list[Sample], modality: str) -> dict[str, Any]:
    def values(field: str) -> list[str]:
        return [value for value in dict.fromkeys(getattr(s, field) for s in samples) if value]

    classes = Counter(sample.label for sample in samples)
    of_fingers = modality == "veins" and SPOOF not in classes
    return {
        "modality": modality,
        "images": len(samples),
        "classes": {} if of_fingers else dict(classes),
        "materials": values("material"),
        "people": len(values("subject")),
        "first_people": values("subject")[:3],
        "fingers": len(set(map(finger_of, samples))) if of_fingers else len(values("finger")),
        "sessions": len(values("session")),
        "sensors": values("sensor"),
        "splits": dict(Counter(sample.split for sample in samples)),
    }


def _described(facts: dict[str, Any]) -> list[str]:
    def counted(counts: dict[str, int]) -> str:
        return listing(f"{name} ({count:,})" for name, count in counts.items())

    lines = {
        "Classes": counted(facts["classes"]),
        "Materials": listing(map(repr, facts["materials"])),
        "People": f"{facts['people']}, such as {listing(facts['first_people'])}"
        if facts["people"]
        else "not recorded",
        "Fingers": facts["fingers"] or "not recorded",
        "Sessions": facts["sessions"],
        "Sensors": listing(facts["sensors"]) or "one",
        "Splits": counted(facts["splits"]) if len(facts["splits"]) > 1 else "none",
    }
    found = f"Found {facts['images']:,} images of {facts['modality']}."
    return [found, *(f"{name}: {value}" for name, value in lines.items() if value)]


def _as_yaml(keys: dict[str, Any], folder: Path) -> str:
    def plain(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                name: plain("" if key == "columns" else name, item) for name, item in value.items()
            }
        if isinstance(value, list):
            return (
                plain("", value[0])
                if len(value) == 1 and key in ("pattern", "sensor")
                else [plain("", v) for v in value]
            )
        if key in ("path", "root"):
            with suppress(ValueError):  # on Windows, it may be on another drive
                value = os.path.relpath(value, folder.resolve())
            return Path(value).as_posix()
        return str(value) if isinstance(value, str) else value

    def line(key: str, value: Any) -> str:
        text = yaml.safe_dump(
            [plain(key, value)],
            default_flow_style=True,
            width=1e9,
            allow_unicode=True,
            sort_keys=False,
        )
        return f"{key}: {text.strip()[1:-1]}" + (
            f"  # {_COMMENTS[key]}" if key in _COMMENTS else ""
        )

    lines = ["dataset:", *(f"  {line(*item)}" for item in keys["dataset"].items())]
    return "\n".join([*lines, *(line(*item) for item in keys.items() if item[0] != "dataset"), ""])
