"""Every method through the commands that apply it: to one image, and to hundreds."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import oracles
import skimage.filters

from bench import data
from bench.measuring import Timings, beside, milliseconds, number, pivot, program
from ridgevein import Gallery, Model, read_image

_IMAGES, _DEEP_IMAGES, _CORES = 300, 40, 2
_TITLE = "Milliseconds an image (times faster)"
_LBP, _FRANGI = "scikit-image's LBP", "scikit-image's Frangi"
_GALLERIES = {
    **{
        name: {"descriptor": name}
        for name in ("ridge-field", "max-curvature", "line-tracking", "wide-line")
    },
    "lebp": {"descriptor": "lebp", "classifier": "nearest"},
}


def many_prints(scratch: Path) -> str:
    models = {f"`{name}.yaml`": model for name, model in data.detectors(scratch).items()}
    models["`ccp.yaml`, gradient mask"] = data.trained(
        scratch, "ccp", "preprocess.segmentation=gradient"
    )
    for name in ("lbp", *data.BASELINES):
        models[f"`{name}`"] = data.trained(scratch, "ccp", f"descriptor={name}")
    sizes = data.print_files(scratch)
    return pivot(_TITLE, {size: _predictions(scratch, paths, models) for size, paths in sizes})


def _predictions(scratch: Path, paths: list[Path], models: dict[str, Model]) -> Timings:
    frames = [read_image(path) for path in paths]
    peer = milliseconds(oracles.scikit_image_lbp, frames) / _CORES
    for name, model in models.items():
        data.for_sensor(model, frames).save(scratch / "model")
        count = _DEEP_IMAGES if "deep" in name else _IMAGES
        cold, each = _applied(["ccp", "predict", scratch / "model"], paths, count)
        yield name, _LBP, f"{beside(each, peer)}; {cold}"
    judge = data.for_sensor(models["`ccp.yaml`"], frames).judge
    yield "`ccp.yaml`, Python threads", _LBP, beside(_in_threads(judge, paths), peer)


def many_fingers(scratch: Path) -> str:
    root, galleries = data.fingers(scratch / "enrolled", 12), {}
    for name, method in _GALLERIES.items():
        galleries[name] = gallery = Gallery(scratch / name, method)
        for finger in sorted(root.glob("*/left")):
            gallery.enroll(finger.parent.name, sorted(finger.iterdir())[:3], force=True)
        gallery.calibrate(0.05)
    sizes = data.finger_files(scratch)
    return pivot(_TITLE, {size: _identifications(paths, galleries) for size, paths in sizes})


def _identifications(paths: list[Path], galleries: dict[str, Gallery]) -> Timings:
    frangi = partial(skimage.filters.frangi, sigmas=data.FRANGI_SIGMAS)
    peer = milliseconds(frangi, [read_image(path) for path in paths]) / _CORES
    for name, gallery in galleries.items():
        cold, each = _applied(["vein", "identify", gallery.path], paths, _IMAGES)
        yield f"`{name}`", _FRANGI, f"{beside(each, peer)}; {cold}"
    each = _in_threads(galleries["ridge-field"].identify, paths)
    yield "`ridge-field`, Python threads", _FRANGI, beside(each, peer)


def _applied(command: list, paths: list[Path], count: int) -> tuple[str, float]:
    """The time for one image, and the milliseconds for each further one. No file is cached."""
    one = min(program(*command, paths[0]) for _ in range(2))
    many = program(*command, *islice(cycle(paths), count), "--jobs", _CORES)
    return f"{number(one.seconds)} s", 1000 * (many.seconds - one.seconds) / (count - 1)


def _in_threads(work, paths: list[Path]) -> float:
    work(paths[0])
    start = time.perf_counter()
    with ThreadPoolExecutor(_CORES) as pool:
        list(pool.map(work, islice(cycle(paths), _IMAGES)))
    return 1000 * (time.perf_counter() - start) / _IMAGES
