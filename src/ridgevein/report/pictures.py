"""Pictures of single prints: what the preprocessing found, and why a decision was made."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ridgevein.core.errors import InputError, listing
from ridgevein.core.stages import Grey, Prepared, State
from ridgevein.io.files import Output, marked
from ridgevein.io.images import read_image
from ridgevein.method.describing import OneImage
from ridgevein.method.evidence import evidence_map
from ridgevein.method.guard import likenesses, strangeness
from ridgevein.method.model import Model, Verdict
from ridgevein.method.traits import BANDS, band_periods, image_traits
from ridgevein.prints.preprocess.orientation import ANGLES
from ridgevein.report.plots import house_style, rendered

# Where each format holds the mark of our pictures.
_MARK_KEYS = {
    ".png": ("metadata", "Software"),
    ".jpg": ("pil_kwargs", "comment"),
    ".jpeg": ("pil_kwargs", "comment"),
    ".pdf": ("metadata", "Creator"),
    ".svg": ("metadata", "Creator"),
}
GREY: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 255}


@contextmanager
def drawing(
    out: Path, kind: str, width: float, height: float, private: bool = False
) -> Iterator[Figure]:
    mark, suffix = f"{kind}, drawn by ridgevein", out.suffix.lower()
    if suffix not in _MARK_KEYS:
        raise InputError(f"{out}: a picture's name ends in {listing(_MARK_KEYS)}")
    output, (option, key) = Output(kind, marked(mark.encode()), private), _MARK_KEYS[suffix]
    output.require(out)
    with house_style():
        figure = Figure((width, height), dpi=120)
        yield figure
        output.write(out, rendered(figure, suffix[1:], **{option: {key: mark}}))


def explain_print(model: Model, path: Path, out: Path, any_size: bool = False) -> Verdict:
    pixels = read_image(path, model.bit_depth)
    with drawing(out, "an explanation of a print", 12, 4.9) as figure:
        return draw_explanation(figure, model.bare() if any_size else model, pixels, path.name)


def draw_explanation(figure: Figure, model: Model, pixels: Grey, name: str) -> Verdict:
    """The mask, orientation field and local evidence; or the image and why it is refused."""
    verdict = model.judge(pixels)
    if model.other_sensors:
        model = model.sensors[model.nearest_sensors(OneImage(pixels))[0]]
    if verdict.reason:
        figure.suptitle(f"{name}: no decision ({verdict.reason})")
        if model.method.guard and not verdict.reason.startswith("no finger"):
            _draw_refusal(figure, model.guard_state, pixels, model.preprocess.prepare(pixels))
        else:
            figure.subplots().imshow(pixels, **GREY).axes.set_axis_off()
    else:
        figure.suptitle(
            f"{name}: {verdict.decision}, score {verdict.score:.2f}, "
            f"threshold {model.threshold:.2f}"
        )
        _draw_print(figure, model, pixels, model.preprocess.prepare(pixels))
    return verdict


def _draw_refusal(figure: Figure, guard: State, pixels: Grey, image: Prepared) -> None:
    whole, spectrum, causes = figure.subplots(1, 3)
    traits, periods = image_traits(image), band_periods(image.scale)
    whole.imshow(pixels, **GREY)
    whole.set_title(f"{strangeness(traits, guard, live=True):.1f} times the guard's limit")
    whole.set_axis_off()

    usual, spread = guard["mean"][1, :BANDS], guard["spread"][:BANDS]
    band = np.exp([usual - 2 * spread, usual + 2 * spread])
    spectrum.fill_between(periods, *band, alpha=0.3, label="live training images")
    spectrum.loglog(periods, np.exp(traits[:BANDS]), "C3.-", label="this image")
    spectrum.set(title="Detail of each size", xlabel="period, pixels", ylabel="amplitude")
    spectrum.xaxis.set_ticks(periods[::3], [f"{period:.1f}" for period in periods[::3]])
    spectrum.yaxis.set_major_formatter("{x:g}")
    spectrum.minorticks_off()
    spectrum.legend()

    ranked = sorted(likenesses(traits, guard).items(), key=lambda item: item[1])
    causes.barh(*zip(*ranked, strict=True))
    causes.axvline(guard["likeness"][0], color="black", linewidth=0.8, linestyle=":")
    causes.set(
        title="Does the difference look like...",
        xlabel="likeness; past the dots it is the reason",
        xlim=(0, 1),
    )


def _draw_print(figure: Figure, model: Model, pixels: Grey, image: Prepared) -> None:
    whole, field, evidence = figure.subplots(1, 3)
    (top, left), (height, width) = image.origin, image.mask.shape
    whole.imshow(pixels, **GREY)
    field.imshow(image.pixels, alpha=1 if image.orientation is None else 0.5, **GREY)
    titles = ["Image", "Region", "Evidence"]
    if image.orientation is not None:
        titles[:2] = "Foreground", "Orientation"
        columns, rows = left - 1 + np.arange(width + 2), top - 1 + np.arange(height + 2)
        whole.contour(columns, rows, np.pad(image.mask, 1), [0.5], colors="C2")
        step = 12 * image.scale
        y, x = np.array(np.nonzero(image.mask[::step, ::step])) * step
        reach = 0.4 * step * np.exp(1j * np.pi * image.orientation[y, x] / ANGLES)
        field.plot(
            [x - reach.real, x + reach.real], [y - reach.imag, y + reach.imag], "C3", linewidth=1
        )

    margins = evidence_map(model, pixels) - model.threshold
    limit = max(np.nanpercentile(abs(margins), 98), 1e-6)
    evidence.imshow(image.pixels, **GREY)
    heat = evidence.imshow(margins, cmap="RdBu", vmin=-limit, vmax=limit, alpha=0.7)
    figure.colorbar(
        heat, label="local score less the threshold: blue is live, red is spoof", shrink=0.9
    )
    for axes, title in zip((whole, field, evidence), titles, strict=True):
        axes.set_title(title)
        axes.set_axis_off()
