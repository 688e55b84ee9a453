"""The fast detector on damaged prints, splices, drawings and other sensors' prints."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from results.liveness_data import are_live, folds, trained
from results.running import DATA, ROOT
from ridgevein import Model, read_image
from ridgevein.core.degrade import Degrade
from ridgevein.core.workers import Workers
from ridgevein.io.images import find_images
from ridgevein.report.formats import Table, as_markdown
from ridgevein.report.plots import house_style


def _degrade(key: str) -> Callable:
    return lambda pixels, strength, rng: Degrade(**{key: strength}).apply(pixels, rng)


def _resampled(pixels, factor, rng):
    small = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, pixels.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _pricked(pixels, density, rng):
    pits = cv2.GaussianBlur(np.float32(rng.random(pixels.shape) < density / 10_000), (0, 0), 0.6)
    return pixels + (pixels.max() - pixels) * np.minimum(1.8 * pits, 0.8)


LEARNED = {
    "noise, grey levels": (_degrade("noise"), (1, 2, 3, 4, 6, 10, 20, 40)),
    "blur, sigma": (_degrade("blur"), (0.4, 0.5, 0.7, 1, 1.5, 2)),
    "sharpening": (_degrade("sharpen"), (0.25, 0.5, 1, 2, 4)),
    "JPEG quality": (_degrade("jpeg"), (95, 90, 75, 50, 25, 10)),
    "contrast factor": (_degrade("contrast"), (0.25, 0.4, 0.6, 0.8, 1.25, 1.6, 2.5)),
    "inversion": (_degrade("invert"), (1,)),
    "dust, specks in 10,000 pixels": (_degrade("dust"), (2, 6, 20, 60, 150)),
    "scratches, share": (_degrade("scratches"), (0.006, 0.02, 0.06, 0.2)),
    "dead pixels, share": (_degrade("dead_pixels"), (0.0003, 0.001, 0.003, 0.01, 0.05)),
}
# Training does not see these.
UNSEEN = {
    "speckle, share of the grey level": (
        lambda x, s, rng: x * rng.normal(1, s, x.shape),
        (0.01, 0.03, 0.06, 0.12, 0.25),
    ),
    "row noise, grey levels": (lambda x, s, rng: x + rng.normal(0, s, (len(x), 1)), (1, 3, 6, 15)),
    "resampling, factor": (_resampled, (1.1, 1.3, 1.6, 2, 3)),
    "median filter, side": (lambda x, s, rng: cv2.medianBlur(x, s), (3, 5)),
    "CLAHE, clip limit": (lambda x, s, rng: cv2.createCLAHE(s).apply(x), (0.5, 1, 2, 4)),
    "false pores in 10,000 pixels": (_pricked, (20, 60, 150, 400)),
}
KINDS = LEARNED | UNSEEN
_RATES = ("APCER", "BPCER", "live prints refused")


def page(out: Path) -> str:
    curves, others = {}, {}
    for sensor in ("Biometrika", "Hi_Scan"):
        decisions, strangers = defaultdict(list), defaultdict(list)
        for model, images, live in _folds(sensor):
            with Workers(quiet=False) as workers:
                for found, is_live in zip(
                    workers.map(partial(_decisions, model), images, len(images), sensor),
                    live,
                    strict=True,
                ):
                    for condition, decision in found.items():
                        decisions[condition].append((is_live, decision))
            for name, pixels in _strangers(images, live, model.preprocess.dpi // 500):
                strangers[name].append(model.judge(pixels).decision)
        curves[sensor] = {condition: _rates(rows) for condition, rows in decisions.items()}
        others[sensor] = {
            name: " / ".join(str(found.count(each)) for each in ("live", "spoof", "none"))
            for name, found in strangers.items()
        }
    _draw(curves, ROOT / "results/liveness-damage.png")

    def cell(sensor: str, kind: str) -> str:
        strengths = KINDS[kind][1] if kind else [0]
        return f"{max(curves[sensor][kind, strength][0] for strength in strengths):.1f}"

    worst = [
        [kind or "none", "no" if kind in UNSEEN else "yes", *(cell(s, kind) for s in curves)]
        for kind in ("", *KINDS)
    ]
    rows = [[name, *(each[name] for each in others.values())] for name in others["Biometrika"]]
    tables = [
        Table("", "Highest APCER at any strength, %", ["Damage", "Learned", *curves], worst),
        Table("", "Images that are no live print: live / spoof / none", ["", *others], rows),
    ]
    return f"""\
# The fast detector on damaged and foreign images

`configs/liveness-fast.yaml` with its guard, on subsets: every second of Biometrika's 200 test
images and of Hi_Scan's 160, each of its four people in turn left out of training. Hi_Scan's are
development figures. The damage is synthetic. A refused image counts as rejected. Kinds that are not
marked as learned were kept out of the training. Designs were compared on speckle, the median
filter, CLAHE, splices and the generated prints of DB4, so only the others are wholly new.

![APCER, BPCER and refusals against the strength of each kind of damage](liveness-damage.png)

{as_markdown(tables)}
FVC's prints are cut to the sensor's frame, and enlarged to its resolution. A splice joins half of a
live print to half of a spoof.
"""


def _folds(sensor: str) -> Iterator[tuple[Model, list, np.ndarray]]:
    for train, test in folds(sensor):
        yield trained(train), list(map(read_image, test[::2])), are_live(test[::2])


def _decisions(model: Model, pixels: np.ndarray) -> dict[tuple[str, float], str]:
    rng, found = np.random.default_rng(int(pixels.sum())), {("", 0): model.judge(pixels).decision}
    for kind, (damage, strengths) in KINDS.items():
        for strength in strengths:
            harmed = np.rint(damage(pixels, strength, rng)).clip(0, 255).astype(np.uint8)
            found[kind, strength] = model.judge(harmed).decision
    return found


def _rates(rows: list[tuple[bool, str]]) -> list[float]:
    live, decisions = map(np.array, zip(*rows, strict=True))
    flags = decisions[~live] == "live", decisions[live] != "live", decisions[live] == "none"
    return [100 * each.mean() for each in flags]


def _strangers(images: list, live: np.ndarray, scale: int) -> Iterator[tuple[str, np.ndarray]]:
    rng, shape = np.random.default_rng(0), images[0].shape
    y, x = np.indices(shape) - np.array(shape)[:, None, None] // 2
    for n in range(len(images) * 2 // 5):
        halves = (_centred(images[rng.choice(np.flatnonzero(k))], shape) for k in (live, ~live))
        yield "splices", np.where([x < 0, x > 0, y < 0, y > 0][n % 4], *halves)
        greys = images[rng.choice(np.flatnonzero(live))]
        dark, light = np.percentile(greys, [2, 98])
        phase = [np.hypot(x, y), x + y / 2, np.hypot(x, y / 2 + 90 * scale)][n % 3] / scale
        waves = np.where(
            np.hypot(x, y / 1.3) < 120 * scale, np.sin(phase * rng.uniform(0.6, 0.9)), 1
        )
        drawn = rng.normal(dark + (light - dark) * (waves + 1) / 2, rng.uniform(0, 6))
        yield "drawings", drawn.clip(0, 255).astype(np.uint8)
    for path in find_images(DATA / "fvc"):
        large = cv2.resize(
            read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC
        )
        yield f"FVC {path.parent.name}", _centred(large, shape)


def _centred(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    moments = cv2.moments(cv2.Laplacian(pixels, cv2.CV_32F, ksize=5) ** 2)
    centre = [round(moments[key] / moments["m00"]) + 0.5 for key in ("m10", "m01")]
    return cv2.getRectSubPix(pixels, shape[::-1], centre)


def _draw(curves: dict, out: Path) -> None:
    with house_style():
        figure = Figure((12, 8), dpi=90)
        panels = figure.subplots(4, 4, sharey=True).ravel()
        for axes, (kind, (_, strengths)) in zip(panels, KINDS.items(), strict=False):
            for (sensor, rates), dashes in zip(curves.items(), ("-", "--"), strict=True):
                lines = np.array([rates["", 0], *(rates[kind, s] for s in strengths)]).T
                for line, name, colour in zip(lines, _RATES, ("C3", "C0", "C7"), strict=True):
                    axes.plot(line, f"{colour}.{dashes}", label=f"{name}, {sensor}")
            axes.set_xticks(range(len(strengths) + 1), ["none", *(f"{s:g}" for s in strengths)])
            axes.set(xlabel=kind + " (not learned)" * (kind in UNSEEN), ylim=(-3, 103))
            axes.grid()
        for axes in panels[len(KINDS) :]:
            axes.set_axis_off()
        panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center")
        figure.supylabel("%")
        figure.savefig(out)
