"""The liveness detectors beyond the paper."""

from pathlib import Path

import numpy as np

from results.running import BIOMETRIKA, DATA, HI_SCAN, config, run, tables
from ridgevein import Model, NoFinger, load_model, read_image
from ridgevein.core.workers import Workers
from ridgevein.experiment.runner import run_one
from ridgevein.experiment.spec.file import load_one, load_spec
from ridgevein.experiment.spec.spec import spec_for_model
from ridgevein.experiment.tasks.liveness import train_to_file
from ridgevein.io.images import find_images
from ridgevein.report.formats import Cell, Rate, Table, as_markdown

_DETECTORS = {
    "LBP": ("ccp", ["descriptor=lbp"]),
    "CCP 2x8": ("ccp", []),
    "fast": ("liveness-fast", []),
    "deep": ("liveness-deep", []),
}
_CONDITIONS = {
    "rotation 20": ["degrade.rotation=20"],
    "translation 20": ["degrade.translation=20"],
    "scale 0.1": ["degrade.scale=0.1"],
    "lighting 0.3": ["degrade.lighting=0.3"],
    "blur 0.5": ["degrade.blur=0.5"],
    "noise 3": ["degrade.noise=3"],
    "jpeg 90": ["degrade.jpeg=90"],
    "all of Hi_Scan": ["protocol=cross-sensor", f"protocol.path={DATA / 'livdet2015'}"],
}


_NOT_FOR_DEEP = ("rotation 20", "translation 20", "scale 0.1", "lighting 0.3")  # for time


def page(out: Path) -> str:
    runs, reseeded, aces, changes = [], [], [], []
    test = [read_image(path) for path in find_images(DATA / "livdet2011/Testing")]
    with Workers(quiet=False) as workers:
        for name, (stem, overrides) in _DETECTORS.items():
            file, folder = config(stem), out / name
            train_to_file(load_spec(file, [*BIOMETRIKA, *overrides]), folder / "model", workers)
            model, found = load_model(folder / "model"), {}
            for condition, keys in {"none": [], **_CONDITIONS}.items():
                if name == "deep" and condition in _NOT_FOR_DEEP:
                    continue
                spec = spec_for_model(load_one(file, [*BIOMETRIKA, *overrides, *keys]), model, file)
                found[condition] = run_one(spec, folder / condition, workers, stem, model)
            runs.append(found["none"])
            runs += run(file, folder / "hi-scan", *HI_SCAN, *overrides)
            if name == "fast":
                reseeded += run(file, folder / "hi-scan", *HI_SCAN, "matrix.seed=[0, 1, 2]")
            aces.append(
                [
                    Rate(each.metrics["ace"], *each.metrics["intervals"]["ace"]) if each else None
                    for each in map(found.get, ["none", *_CONDITIONS])
                ]
            )
            tried = test[:: 4 if name == "deep" else 1]
            changed = np.sum(
                list(workers.map(lambda p, m=model: _changes(m, p), tried, len(tried), "Moving")),
                axis=0,
            )
            changes.append([f"{count} of {len(tried)}" for count in changed])

    def table(title: str, labels: list[str], columns: list[list[Cell]]) -> Table:
        return Table(
            "", title, ["", *_DETECTORS], [list(row) for row in zip(labels, *columns, strict=True)]
        )

    harm = table("ACE on degraded images and on another sensor, %", ["none", *_CONDITIONS], aces)
    moved = table(
        "Decisions that change", ["print moved", "background grey", "background white"], changes
    )
    return f"""\
# The liveness detectors

`tile-vote` is `configs/liveness-fast.yaml`, and `patch-net & tile-vote` is
`configs/liveness-deep.yaml`. Each has one set of parameters, and is judged at its own threshold.
Biometrika is a subset of LivDet 2011, whose test split settled only [one
choice](liveness-own-sensor.md); it has ten spoof fingers, and one of them is 5 points of ACE.
Hi_Scan is pooled leave-one-subject-out on four people, and is a **development figure**:
the detectors were designed on those images.

{tables(runs, out, "rates", "comparisons-with-best")}
# Other seeds

With three subjects to train on, the seed matters.

{tables(reseeded, out / "seeds", "rates")}
# Away from the training conditions

These are the Biometrika models, on its 200 test images unless a row says otherwise. A refused image
counts as rejected, so an ACE of 50 means that the guard refused every live print. Turning and
scaling resample an image, which a strict guard takes for blur. For the second table the print is
moved 37 pixels down and 23 right in a larger frame, or everything outside its mask is set to the
background's mean or to white.

{as_markdown([harm, moved])}"""


def _changes(model: Model, pixels: np.ndarray) -> list[bool]:
    mask = np.zeros(pixels.shape, bool)
    try:
        image = model.preprocess.prepare(pixels)
    except NoFinger:
        return [False] * 3
    (top, left), (height, width) = image.origin, image.mask.shape
    mask[top : top + height, left : left + width] = image.mask
    grounds = np.uint8([pixels[~mask].mean(), 255])
    altered = [
        np.pad(pixels, ((37, 0), (23, 0)), "edge"),
        *(np.where(mask, pixels, grey) for grey in grounds),
    ]
    before = model.judge(pixels).decision
    return [model.judge(each).decision != before for each in altered]
