"""The stored formats' numbers, and the steps that bring an older record up to date.

A new key with a default needs no step. A step keeps its own copy of whatever it relies on.
"""

from collections.abc import Callable
from typing import Any

from ridgevein.core.errors import InputError

Record = dict[str, Any]


def _descriptors_1_to_2(spec: Record) -> None:
    for part in (
        spec["descriptor"] if isinstance(spec["descriptor"], list) else [spec["descriptor"]]
    ):
        if part["name"] == "hig":
            part["levels"] = 0
        if part["name"] == "tile-vote":
            part["filters"] = 32
        if part["name"] == "patch-net":  # keys of its training, whose results are stored
            for key in ("lessons", "caution", "novelty"):
                part.pop(key, None)


def _model_1_to_2(record: Record) -> None:
    spec = record.pop("spec")
    _descriptors_1_to_2(spec)
    keys = (
        "preprocess",
        "descriptor",
        "classifier",
        "calibration",
        "threshold",
        "any_size",
        "seed",
    )
    record["method"] = {key: spec[key] for key in keys} | {"modality": "prints", "guard": None}
    record |= {"bit_depth": spec["dataset"]["bit_depth"], "refuses_other_sizes": True}
    record |= {"about": {}, "members": [], "other_sensors": []}


def _run_1_to_2(record: Record) -> None:
    spec, metrics = record["spec"], record["metrics"]
    _descriptors_1_to_2(spec)
    spec |= {"modality": "veins" if metrics["task"] == "recognition" else "prints", "guard": None}
    if metrics["task"] == "liveness":
        metrics["notes"].append("Measured without a guard: no image was refused as unfamiliar.")
    if paired := record["curves"].get("paired"):
        paired["rates"] = {paired.pop("rate"): paired.pop("resampled")}
    metrics["digests"] = metrics.pop("fingerprint")
    metrics["kind"] = "all-pairs" if spec["protocol"]["name"] == "all-pairs" else metrics["task"]
    acronyms = ("lbp", "lpq", "mlpq", "wld", "hig", "bsif", "lcpd", "sift", "lebp")
    names = {name: name.upper() for name in acronyms} | {"pores": "Pore analysis"}
    parts = spec["descriptor"] if isinstance(spec["descriptor"], list) else [spec["descriptor"]]
    metrics["method"] = "+".join(
        f"CCP {part['histograms']}x{part['bits']}"
        if part["name"] == "ccp"
        else names.get(part["name"], part["name"])
        for part in parts
    )


def _gallery_1_to_2(record: Record) -> None:
    """Strangers score lower with format 2's matcher, so its default threshold is lower."""
    for key in ("operating_point", "lowered_from"):
        if record.get(key) == [0.37, 1e-4, 3, 0.016]:
            record[key] = [0.33, 1e-4, 3, 0.013]


_STEPS: dict[str, list[Callable[[Record], None]]] = {
    "model": [_model_1_to_2],
    "gallery": [_gallery_1_to_2],
    "run": [_run_1_to_2],
}
FORMATS = {kind: len(steps) + 1 for kind, steps in _STEPS.items()}


def require_known_format(kind: str, found: int, path: object) -> None:
    if found not in range(1, FORMATS[kind] + 1):
        raise InputError(
            f"{path}: {kind} format {found} needs a newer ridgevein; "
            f"this one reads up to format {FORMATS[kind]}"
        )


def migrate(kind: str, found: int, record: Record) -> None:
    for step in _STEPS[kind][found - 1 :]:
        step(record)
