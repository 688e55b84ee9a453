"""`ridgevein`: what liveness and recognition share."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    log,
    make_app,
    show,
)
from ridgevein.cli.ending import BAD_INPUT, FAILED, PartialFailure
from ridgevein.core.errors import InputError, listing

if TYPE_CHECKING:
    from ridgevein.api.batch import Results

app = make_app(
    "Batches, tables and reports for fingerprint liveness (`ccp`) and finger veins (`vein`).",
    "ridgevein demo\nridgevein run configs/paper/livdet2013.yaml --out runs/livdet2013",
)

Threshold = Annotated[float | None, typer.Option(help="Accept scores from this one up.")]
Distances = Annotated[
    bool, typer.Option("--distances", help="Lower scores mean live, or the same finger.")
]
Costs = Annotated[
    bool, typer.Option("--costs", help="Add feature length and time per image to the table.")
]


@command(app, "ridgevein demo")
def demo(
    out: Out = Path("runs/demo"), jobs: Jobs = None, quiet: Quiet = False, as_json: Json = False
) -> None:
    """Run both papers' methods on synthetic images. Needs no download."""
    from ridgevein.api import batch
    from ridgevein.api.shipped import demo_specs
    from ridgevein.report.folder import require_room_for_tables

    require_room_for_tables(out)
    log.info(
        "Drawing synthetic images in %s; the first run also compiles the fast loops.", out / "data"
    )
    _finish(batch.run(demo_specs(out / "data"), out, jobs=jobs, quiet=quiet), out, as_json)


@command(app, "ridgevein init --from my-scans/")
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    data: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FOLDER_OR_CSV", help="Write DIR/experiment.yaml for this data."
        ),
    ] = None,
    sets: Sets = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Copy the shipped specs into DIR/configs, or write one for your own data."""
    if data:
        from ridgevein.api.starting import write_experiment

        found = write_experiment(data, folder, sets or ())
        show(as_json, found, lambda: found["summary"])
        return
    if sets:
        raise InputError("--set answers the questions of --from")
    from ridgevein.api.shipped import copy_configs

    copies = list(map(str, copy_configs(folder / "configs")))
    show(as_json, copies, lambda: "\n".join(copies))


@command(app, "ridgevein run configs/paper/polyu.yaml --set dataset.path=PolyU --out runs/polyu")
def run(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...")],
    out: Out,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Work on the Dask cluster that has this scheduler."),
    ] = None,
    costs: Costs = False,
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Run every combination in the specs' matrices, and write the table.

    The same command resumes after an interruption. Exits with 3 if a run failed.
    """
    from ridgevein.api import batch

    if plugins and scheduler:
        raise InputError("a cluster's workers cannot load --plugin; install it as a package")
    results = batch.run(
        specs, out, overrides=sets or (), jobs=jobs, scheduler=scheduler, costs=costs, quiet=quiet
    )
    _finish(results, out, as_json)


def _finish(results: Results, out: Path, as_json: bool) -> None:
    if results.runs or as_json:
        runs = [{"folder": str(each.folder), **each.metrics} for each in results.runs]
        failures = {name: str(error) for name, error in results.failures.items()}
        show(as_json, {"runs": runs, "failures": failures}, lambda: results.table)
    if results.failures:
        total = len(results.failures) + len(results.runs)
        causes = listing(dict.fromkeys(map(str, results.failures.values())), 3)
        refused = not results.runs and all(
            isinstance(e, InputError) for e in results.failures.values()
        )
        raise PartialFailure(
            f"{len(results.failures)} of {total} runs failed: {causes}",
            BAD_INPUT if refused else FAILED,
        )
    log.info("\nWrote the runs and tables to %s. For plots: ridgevein report %s", out, out)


@command(app, "ridgevein report runs/demo")
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders of runs.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Where to write.  [default: the first DIR]"),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="The rate to head the tables and to test, as ace."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The method to test the others against.")
    ] = None,
    pictures: Annotated[
        bool,
        typer.Option(
            "--pictures", help="Put the worst errors' images, which are personal data, in the page."
        ),
    ] = False,
    costs: Costs = False,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page, and its plots as PDF."""
    from ridgevein.report.page import write_report
    from ridgevein.report.tables import View

    page = str(write_report(folders, out or folders[0], View(costs, metric, against), pictures))
    show(as_json, {"report": page}, lambda: page)


@command(app, "ridgevein metrics scores-eval.csv --dev scores-dev.csv --fpr 0.01")
def metrics(
    scores: Annotated[
        Path, typer.Argument(metavar="SCORES", help="In ridgevein's columns or bob's.")
    ],
    impostors: Annotated[
        Path | None,
        typer.Argument(
            metavar="[IMPOSTORS]", help="As for pyeer: impostor scores, if SCORES has the genuine."
        ),
    ] = None,
    threshold: Threshold = None,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="SCORES.csv", help="Take the threshold from this file's EER point."),
    ] = None,
    fpr: Annotated[
        float | None,
        typer.Option(help="With --dev: the FMR or worst APCER to meet instead, as a fraction."),
    ] = None,
    distances: Distances = False,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Error rates of anyone's score file."""
    from ridgevein.metrics.scorefile import score_file_metrics
    from ridgevein.report.text import score_file_text

    found = score_file_metrics(scores, impostors, threshold, dev, fpr, distances)
    show(as_json, found, lambda: score_file_text(found, str(scores)))


@command(app, "ridgevein import theirs.csv --label ResNet --threshold 0.5 --out runs/all", "import")
def import_scores(
    scores: Annotated[
        Path, typer.Argument(metavar="SCORES", help="With path and score, or as for `metrics`.")
    ],
    label: Annotated[str, typer.Option(metavar="NAME", help="Its name in the tables.")],
    out: Out,
    threshold: Threshold = None,
    distances: Distances = False,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Add an outside method's scores to a folder's tables, paired with runs on the same images."""
    from ridgevein.api.batch import add_scores

    _finish(add_scores(scores, label, out, threshold, distances), out, as_json)


@command(app, "ridgevein check configs/ccp.yaml --set dataset.path=LivDet2011")
def check(
    spec_file: SpecFile,
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Show what a spec's data holds, and what is wrong with it.

    Exits with 2 if a file is unreadable or the protocol cannot divide the images.
    """
    from ridgevein.core.workers import Workers
    from ridgevein.experiment.data import audit
    from ridgevein.experiment.spec.file import load_specs
    from ridgevein.report.text import facts_text

    with Workers(jobs, quiet) as workers:
        found, problems = audit(load_specs(spec_file, sets or ()), workers)
    show(as_json, found, lambda: "\n\n".join(map(facts_text, found)))
    if problems:
        raise PartialFailure("; ".join(problems))


@command(app, "ridgevein features configs/ccp.yaml --set dataset.path=LivDet2011 --out ccp.mat")
def features(
    spec_file: SpecFile,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .csv, .npz or .mat file.")],
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Export each image's features, learning from the training images alone."""
    from ridgevein.core.workers import Workers
    from ridgevein.experiment.export import export_features
    from ridgevein.experiment.spec.file import load_spec

    with Workers(jobs, quiet) as workers:
        rows, length = export_features(load_spec(spec_file, sets or ()), out, workers)
    if as_json:
        show(as_json, {"path": str(out), "images": rows, "features": length}, str)
    log.info("Wrote %d features for each of %d images to %s", length, rows, out)


@command(app, "ridgevein serve --model my.model --gallery people.gallery")
def serve(
    model_file: Annotated[
        Path | None, typer.Option("--model", metavar="FILE", help="A detector, for `judge`.")
    ] = None,
    gallery_file: Annotated[
        Path | None,
        typer.Option(
            "--gallery", metavar="FILE", help="For `verify`, `identify`, `enroll`, `remove`."
        ),
    ] = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Answer each line of JSON on standard input with one on standard output, until it ends."""
    from ridgevein.api.serving import Server
    from ridgevein.core.workers import Workers
    from ridgevein.method.loading import load_model

    answers = sys.stdout.buffer
    with Workers(1), redirect_stdout(sys.stderr):  # what a plug-in prints is no answer
        server = Server(load_model(model_file) if model_file else None, gallery_file)
        log.info("Ready.")
        server.serve(sys.stdin.buffer, answers)


@command(app, "ridgevein list ccp", "list")
def list_methods(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A method or a spec key, to see its keys."),
    ] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of specs, for editors.")
    ] = False,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """The layouts, descriptors, classifiers and protocols, plug-ins included."""
    from ridgevein.experiment.spec import catalogue
    from ridgevein.report.text import catalogue_text

    if schema:
        found = catalogue.spec_schema()
    else:
        found = catalogue.keys_of(name) if name else catalogue.names()
    show(as_json or schema, found, lambda: catalogue_text(found))
