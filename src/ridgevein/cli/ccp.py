"""`ccp`: fingerprint liveness detection."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ridgevein.cli.common import (
    Jobs,
    Json,
    Out,
    Plugins,
    Quiet,
    Sets,
    SpecFile,
    command,
    image_rows,
    log,
    make_app,
    show,
    show_image_rows,
)
from ridgevein.core.errors import InputError

app = make_app(
    "Fingerprint liveness detection: train a detector, evaluate it, and use it.",
    "ccp train configs/ccp.yaml --set dataset.path=LivDet2011 --model my.model\n"
    "ccp predict my.model scans/",
)

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `ccp train`.")]
AnySize = Annotated[
    bool, typer.Option("--any-size", help="Judge images of any sensor: skip the guard.")
]


@command(
    app,
    "ccp train configs/ccp.yaml --set dataset.path=LivDet2011 --model my.model",
)
def train(
    spec_file: SpecFile,
    model_file: Annotated[
        Path, typer.Option("--model", metavar="FILE", help="Where to save the model.")
    ],
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Train a detector on a database's training split."""
    from ridgevein.core.workers import Workers
    from ridgevein.experiment.spec.file import load_spec
    from ridgevein.experiment.tasks.liveness import train_to_file
    from ridgevein.report.model_text import learned_comparisons, model_facts, training_text

    spec = load_spec(spec_file, sets or ())
    spec.require_command("ccp eval", spec_file)
    with Workers(jobs, quiet) as workers:
        model, record = train_to_file(spec, model_file, workers)
    record |= model_facts(model) | {"comparisons": learned_comparisons(model)}
    show(as_json, record, lambda: training_text(record))
    log.info("Saved %s", model_file)


@command(app, "ccp eval configs/ccp.yaml --set dataset.path=LivDet2011 --out runs/ccp", "eval")
def evaluate(
    spec_file: SpecFile,
    out: Out,
    model_file: Annotated[
        Path | None,
        typer.Option("--model", metavar="FILE", help="A trained model. Without one, train first."),
    ] = None,
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Measure a detector's error rates under a protocol."""
    from ridgevein.core.workers import Workers
    from ridgevein.experiment.runner import run_one
    from ridgevein.experiment.spec.file import load_one, load_spec
    from ridgevein.experiment.spec.spec import spec_for_model
    from ridgevein.method.loading import load_model
    from ridgevein.report.text import run_text

    model = load_model(model_file) if model_file else None
    spec = (
        spec_for_model(load_one(spec_file, sets or ()), model, spec_file)
        if model
        else load_spec(spec_file, sets or ())
    )
    spec.require_command("ccp eval", spec_file)
    with Workers(jobs, quiet) as workers:
        run = run_one(spec, out, workers, spec_file.stem, model)
    show(as_json, run.metrics, lambda: run_text(run))
    log.info("Wrote %s", out)


@command(app, "ccp predict my.model scans/ > decisions.csv")
def predict(
    model_file: ModelFile,
    places: Annotated[
        list[Path] | None, typer.Argument(metavar="[IMAGE_OR_FOLDER...]", readable=False)
    ] = None,
    listed: Annotated[
        Path | None,
        typer.Option(
            "--list", metavar="FILE", help="A text file with an image's path on each line."
        ),
    ] = None,
    livdet: Annotated[
        bool, typer.Option("--livdet", help="Print only LivDet's score of 0 to 100 for each image.")
    ] = False,
    any_size: AnySize = False,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Print path,score,decision,reason for each image.

    The decision is live, spoof or none; a higher score means live. Exits with 2 at the end if a
    file was unreadable.
    """
    from ridgevein.core.workers import Workers
    from ridgevein.io.batches import each_image, listed_images, named_images
    from ridgevein.method.loading import load_model
    from ridgevein.method.model import Verdict, refusal

    if not (places or listed):
        raise InputError("name images or folders, or give --list FILE")
    paths = named_images(places or ()) + (listed_images(listed) if listed else [])
    model = load_model(model_file)
    with Workers(jobs, quiet) as workers:
        results = each_image(partial(model.judge, any_size=any_size), paths, workers)
        if livdet:
            from ridgevein.metrics.livdet import livdet_score

            with image_rows(results, refusal) as rows:
                scores = [livdet_score(score, why, model.threshold) for _, score, _, why in rows]
                show(as_json, scores, lambda: "\n".join(map(str, scores)))
        else:
            show_image_rows(as_json, Verdict._fields, results, refusal)


@command(app, "ccp info my.model")
def info(
    model_file: ModelFile, plugins: Plugins = None, quiet: Quiet = False, as_json: Json = False
) -> None:
    """Show a model's method, sensors, training data, threshold and expected error rates."""
    from ridgevein.method.loading import load_model
    from ridgevein.report.model_text import model_facts, model_text

    facts = model_facts(load_model(model_file))
    show(as_json, facts, lambda: model_text(facts))


@command(app, "ccp calibrate my.model new-live-prints/ --bpcer 0.02 --model site.model")
def calibrate(
    model_file: ModelFile,
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Live prints that are new to it.")
    ],
    bpcer: Annotated[float, typer.Option(help="The share of them to reject, as a fraction.")],
    new_file: Annotated[
        Path, typer.Option("--model", metavar="NEW", help="Where to save the changed model.")
    ],
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Move a model's threshold with new live prints, without training again."""
    from ridgevein.core.workers import Workers
    from ridgevein.io.formats.model_file import MODEL
    from ridgevein.method.loading import load_model
    from ridgevein.report.model_text import model_facts, model_text, more_spoofs
    from ridgevein.training.recalibration import recalibrated

    before = load_model(model_file)
    MODEL.require(new_file)
    if new_file.exists() and new_file.samefile(model_file):
        raise InputError(f"{new_file}: its own threshold would be lost; give --model another name")
    with Workers(jobs, quiet) as workers:
        model = recalibrated(before, folder, bpcer, workers)
    saved = "Replaced" if new_file.exists() else "Saved"
    model.save(new_file)
    facts = model_facts(model)
    show(as_json, facts, lambda: model_text(facts))
    for warning in more_spoofs(model_facts(before), facts):
        log.warning("%s", warning)
    log.info("%s %s", saved, new_file)


@command(app, "ccp explain my.model scan.png --out why.png")
def explain(
    model_file: ModelFile,
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    out: Annotated[
        Path, typer.Option("--out", metavar="PICTURE", help="A .png, .jpg, .pdf or .svg file.")
    ],
    any_size: AnySize = False,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Draw the mask, the orientation field and where the evidence lies."""
    from ridgevein.method.loading import load_model
    from ridgevein.method.model import Verdict, refusal
    from ridgevein.report.pictures import explain_print

    verdict = explain_print(load_model(model_file), image, out, any_size)
    show_image_rows(as_json, Verdict._fields, [(image, verdict)], refusal)
