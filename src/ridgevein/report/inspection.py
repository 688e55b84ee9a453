"""Pictures of vein images: how the finger was found, or why it was not, and how two match."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from ridgevein.core.errors import InputError, NoFinger
from ridgevein.core.stages import Array, Grey
from ridgevein.datasets.database import read_database
from ridgevein.experiment.spec.spec import Spec
from ridgevein.gallery.gallery import Gallery, Verification
from ridgevein.io.images import read_image
from ridgevein.report.pictures import GREY, drawing
from ridgevein.veins.preprocess.stage import VeinPreprocess
from ridgevein.veins.ridges.field import ridge_field
from ridgevein.veins.ridges.match import RidgeMatch

_SHEET_ROWS = 16


def draw_findings(
    figure: Figure, paths: Sequence[Path], preprocess: VeinPreprocess, bit_depth: int
) -> None:
    figure.set_size_inches(15, 2.7 * len(paths))
    for row, path in zip(figure.subfigures(len(paths), squeeze=False).flat, paths, strict=True):
        _draw_finding(row, str(path), preprocess, read_image(path, bit_depth))


def _draw_finding(
    figure: Figure | SubFigure, name: str, preprocess: VeinPreprocess, pixels: Grey
) -> None:
    found = preprocess.examine(pixels)
    verdict = found.reason or f"quality {found.quality:.2f}"
    figure.suptitle(f"{name}: {verdict}", color="C3" if found.reason else "black")
    whole, region, veins, doubts = figure.subplots(1, 4, width_ratios=[3, 3, 3, 2])
    for axes in (whole, region, veins, doubts):
        axes.set_axis_off()
    whole.imshow(framed if (framed := preprocess.framed(pixels)).size else pixels, **GREY)
    if not (found.outline and found.region):
        return
    whole.autoscale(False)
    for ribbon in found.tried[:4]:
        for edge in (ribbon.upper, ribbon.lower):
            whole.plot(*edge.T, "C9:", linewidth=0.8)
    for edge in (found.outline.upper, found.outline.lower):
        whole.plot(*edge.T, "C1", linewidth=1.2)
    whole.set_title("Edges tried (dotted) and taken")
    region.imshow(found.region.pixels, cmap="gray")
    region.set_title("Region")
    if found.region.mask.any():
        field = ridge_field(found.region)
        veins.imshow(field, cmap="gray_r", vmin=-20, vmax=20, interpolation="bicubic")
        veins.set_title("Veins")
    doubts.set_axis_on()
    doubts.barh([r.removeprefix("the image ") for r in found.doubts], found.doubts.values())
    doubts.set_xlim(0, max(1, *found.doubts.values()))
    doubts.set_title(f"Doubt {sum(found.doubts.values()):.2f}; the limit is 1, or 0.5 to enrol")
    doubts.tick_params(labelsize=7)


def contact_sheet(spec: Spec, out: Path) -> None:
    """Every stage, for images spread evenly over a database."""
    if not isinstance(preprocess := spec.method.preprocess, VeinPreprocess):
        raise InputError(f"{out}: a contact sheet shows the stages of modality veins")
    samples = read_database(spec.dataset, spec.method.modality).samples
    chosen = np.unique(np.linspace(0, len(samples) - 1, _SHEET_ROWS).astype(int))
    with drawing(out, "a contact sheet", 16, 1.15 * len(chosen)) as figure:
        figure.set_layout_engine("none")
        rows = figure.add_gridspec(
            len(chosen), 1, left=0.01, right=0.99, top=0.98, bottom=0.005, hspace=0.3
        )
        for row, sample in enumerate(samples[index] for index in chosen):
            pixels = read_image(sample.path, spec.dataset.bit_depth)
            try:
                outline, stages, refusal = (
                    preprocess.examine(pixels).outline,
                    preprocess.stages(pixels),
                    "",
                )
            except NoFinger as error:
                outline, stages, refusal = None, {}, f": {error}"
            panels = (
                rows[row].subgridspec(1, 1 + len(stages), wspace=0.03).subplots(squeeze=False)[0]
            )
            for axes, (title, image) in zip(
                panels,
                {sample.name + refusal: preprocess.framed(pixels), **stages}.items(),
                strict=True,
            ):
                axes.imshow(image, **GREY)
                axes.set_title(title, fontsize=7, pad=2)
                axes.set_axis_off()
            for edge in (outline.upper, outline.lower) if outline else ():
                panels[0].plot(*edge.T, "C1", linewidth=0.8)


def explain_match(
    gallery: Gallery, identity: str, path: Path, found: Verification, out: Path
) -> None:
    """Draw a probe aligned with the ID's best template, and where the two agree."""
    model = gallery.reader().model
    matcher = model.method.classifier
    if not isinstance(matcher, RidgeMatch):
        raise InputError(f"{gallery.path}: --explain needs the default matcher")
    pixels = read_image(path, model.bit_depth)
    with drawing(out, "an explanation of a match", 11, 5.6, private=True) as figure:
        if found.reason.startswith("no finger") and isinstance(model.preprocess, VeinPreprocess):
            figure.set_size_inches(15, 3)
            _draw_finding(figure, path.name, model.preprocess, pixels)
            return
        figure.suptitle(f"{path.name} as {identity}: {found}")
        probe, references = model.template(pixels), gallery.templates(identity)
        draw_alignment(figure, probe, references[matcher.compare(probe[None], references).argmax()])


def draw_alignment(figure: Figure, probe: Array, reference: Array) -> None:
    pair = RidgeMatch().align(probe, reference)
    ours, theirs = (np.clip(0.75 - 0.3 * field, 0, 1) for field in (pair.probe, pair.reference))
    panels = {
        "This image's veins, aligned": np.dstack([ours] * 3),
        "The enrolled veins": np.dstack([theirs] * 3),
        "Both: dark where shared, green or magenta where not": np.dstack([ours, theirs, ours]),
        "Local agreement": pair.agreement,
    }
    for axes, (title, image) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        drawn = axes.imshow(image, cmap="RdBu", vmin=-1, vmax=1)
        axes.set_title(title)
        axes.set_axis_off()
    figure.colorbar(drawn, label="correlation", shrink=0.8)
