"""`vein`: finger-vein recognition."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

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
    show_image_rows,
    show_rows,
)
from ridgevein.cli.ending import REJECTED, PartialFailure
from ridgevein.core.errors import InputError, listing

app = make_app(
    "Finger-vein recognition: run experiments, and enrol and recognise fingers.",
    "vein enroll people.gallery ada-left-index 1.png 2.png 3.png\n"
    "vein verify people.gallery ada-left-index new.png",
)

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Identity = Annotated[str, typer.Argument(metavar="ID", help="A name for one finger.")]


@command(app, "vein recognize configs/sift-lebp.yaml --set dataset.path=PolyU --out runs/polyu")
def recognize(
    spec_file: SpecFile,
    out: Out,
    sheet: Annotated[
        Path | None,
        typer.Option(
            "--contact-sheet", metavar="PICTURE", help="Also draw the preprocessing of 16 images."
        ),
    ] = None,
    sets: Sets = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Measure a recognition method's error rates under a protocol."""
    from ridgevein.core.workers import Workers
    from ridgevein.experiment.runner import run_one
    from ridgevein.experiment.spec.file import load_spec
    from ridgevein.report.text import run_text

    spec = load_spec(spec_file, sets or ())
    spec.require_command("vein recognize", spec_file)
    if sheet:
        from ridgevein.report.inspection import contact_sheet

        contact_sheet(spec, sheet)
    with Workers(jobs, quiet) as workers:
        run = run_one(spec, out, workers, spec_file.stem)
    show(as_json, run.metrics, lambda: run_text(run))
    log.info("Wrote %s", out)


@command(app, "vein enroll people.gallery ada-left-index 1.png 2.png 3.png")
def enroll(
    gallery_file: GalleryFile,
    identity: Annotated[
        str | None, typer.Argument(metavar="ID", help="A name for one finger.")
    ] = None,
    places: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="IMAGE...", help="Images of one finger, or a folder of them.", readable=False
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="DATA",
            help="In place of those: every finger of a folder, CSV or spec.",
        ),
    ] = None,
    best: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Take the best N frames, and skip bad ones."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the ID's old templates in the same step.")
    ] = False,
    liveness: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL", help="Store this detector, to judge every image from now on."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Even if the images are doubtful, differ, or match another ID."
        ),
    ] = False,
    spec_file: Annotated[
        Path | None,
        typer.Option(
            "--spec", metavar="SPEC", help="For a new gallery: a spec with another method."
        ),
    ] = None,
    sets: Sets = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Add images of one finger to a gallery, creating it if need be. Three are recommended."""
    from ridgevein.gallery.gallery import Gallery
    from ridgevein.gallery.templates import BEST, matching_model
    from ridgevein.io.batches import named_images

    if bool(data) == bool(places) or (data and identity):
        raise InputError("give an ID and its images, or else --from DATA")
    if identity and Path(identity).suffix and Path(identity).is_file():
        raise InputError(f"{identity} is a file, where an ID should come before the images")
    method = None
    if spec_file or sets:
        from ridgevein.experiment.spec.file import load_method

        method = load_method(spec_file or BEST, sets or ())
        matching_model(method, spec_file or "--set")  # so that a fault names the file
    gallery = Gallery(gallery_file, method)
    options: dict[str, Any] = {
        "force": force,
        "best": best,
        "replace": replace,
        "liveness": liveness,
    }
    if data:
        from ridgevein.api.enrolling import enrol_each, fingers_in

        rows = list(enrol_each(gallery, fingers_in(data), **options))
        show_rows(as_json, ["identity", "templates", "reason"], rows)
        if refused := [name for name, _, reason in rows if reason]:
            raise PartialFailure(
                f"{len(refused)} of {len(rows)} fingers were refused: {listing(refused, 3)}"
            )
        return
    count = gallery.enroll(identity or "", named_images(places or ()), **options)
    if liveness:
        log.info(
            "Stored %s: from now on it judges every image, of every ID. It rejects those of "
            "another camera, until --liveness gives another detector.",
            liveness,
        )
    show(
        as_json,
        {"identity": identity, "templates": count},
        lambda: f"Enrolled {identity}: {count} template(s)",
    )


@command(app, "vein verify people.gallery ada-left-index new.png --explain why.png")
def verify(
    gallery_file: GalleryFile,
    identity: Identity,
    places: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE...", help="One, or several frames of one attempt."),
    ],
    picture: Annotated[
        Path | None,
        typer.Option(
            "--explain", metavar="PICTURE", help="Draw the aligned fingers and where they agree."
        ),
    ] = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Is this that finger? Exits with 0 if accepted, and 1 if rejected or there is no finger."""
    from ridgevein.gallery.gallery import Gallery
    from ridgevein.io.batches import named_images

    gallery, images = Gallery(gallery_file), named_images(places)
    found = gallery.verify(identity, images)
    if picture:
        from ridgevein.report.inspection import explain_match

        best = images[0]
        if len(images) > 1:
            best = max(images, key=lambda image: gallery.verify(identity, image).score)
        explain_match(gallery, identity, best, found, picture)
    show(as_json, found._asdict(), lambda: str(found))
    if not found.accepted:
        raise typer.Exit(REJECTED)


@command(app, "vein identify people.gallery new/ > names.csv")
def identify(
    gallery_file: GalleryFile,
    places: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", readable=False)],
    top: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Print path,rank,identity,score,accepted,reason for the best N.",
        ),
    ] = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Print path,identity,score,reason for each image. A stranger's identity is empty."""
    from ridgevein.core.workers import Workers
    from ridgevein.gallery.gallery import (
        Candidate,
        Gallery,
        Identification,
        no_candidate,
        unidentified,
    )
    from ridgevein.io.batches import each_image, named_images

    with Workers(jobs, quiet) as workers:
        (gallery := Gallery(gallery_file)).load()
        if top is None:
            results = each_image(gallery.identify, named_images(places), workers)
            return show_image_rows(as_json, Identification._fields, results, unidentified)
        lists = each_image(partial(gallery.candidates, count=top), named_images(places), workers)
        rows = (
            (path, row)
            for path, found in lists
            for row in (found if isinstance(found, list) else [found])
        )
        return show_image_rows(as_json, Candidate._fields, rows, no_candidate)


@command(app, "vein inspect captures/ --out why.png")
def inspect(
    places: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", readable=False)],
    picture: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="PICTURE", help="Draw each step, for the 12 images of least quality."
        ),
    ] = None,
    sets: Sets = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Print path,quality,reason for each image. The reason is empty if it shows a finger.

    Quality runs from 0 to 1, and ranks the images of one camera.
    """
    from ridgevein.api.inspection import inspected
    from ridgevein.core.workers import Workers
    from ridgevein.io.batches import named_images

    with Workers(jobs, quiet) as workers:
        results = inspected(named_images(places), sets or (), picture, workers)
        show_image_rows(as_json, ["quality", "reason"], results, lambda reason: (0.0, reason))


@command(app, "vein list people.gallery", "list")
def list_identities(gallery_file: GalleryFile, quiet: Quiet = False, as_json: Json = False) -> None:
    """Print identity,templates for each enrolled finger."""
    from ridgevein.io.formats.gallery_file import transaction

    with transaction(gallery_file) as stored:
        counts, point = stored.counts(), stored.setting("operating_point")
        fingers, _ = stored.camera()
        checks = bool(stored.setting("liveness", optional=True))
    log.info(
        "Threshold {:.4f}, for an FMR of {:g}.".format(*point) if point else "No threshold yet."
    )
    log.info("The camera's profile has %d of its 10 fingers.", fingers)
    log.info("It checks liveness." if checks else "It has no detector of fake veins.")
    show_rows(as_json, ["identity", "templates"], counts.items())


@command(app, "vein remove people.gallery ada-left-index")
def remove(
    gallery_file: GalleryFile, identity: Identity, quiet: Quiet = False, as_json: Json = False
) -> None:
    """Erase a finger's templates from the gallery's file."""
    from ridgevein.gallery.gallery import Gallery

    count = Gallery(gallery_file).remove(identity)
    show(
        as_json,
        {"identity": identity, "templates": count},
        lambda: f"Removed {identity}: {count} template(s)",
    )


@command(app, "vein backup people.gallery monday.gallery")
def backup(
    gallery_file: GalleryFile,
    copy: Annotated[Path, typer.Argument(metavar="COPY", help="A new file.")],
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Copy a gallery safely while it is in use."""
    from ridgevein.io.formats.gallery_file import back_up

    count = back_up(gallery_file, copy)
    show(
        as_json, {"path": str(copy), "identities": count}, lambda: f"Copied {count} ID(s) to {copy}"
    )


@command(app, "vein calibrate people.gallery --fmr 0.001")
def calibrate(
    gallery_file: GalleryFile,
    fmr: Annotated[
        float, typer.Option(help="The share of impostor attempts to accept, as a fraction.")
    ] = 0.0001,
    reset: Annotated[
        bool,
        typer.Option(
            "--reset", help="Go back to the threshold before it was lowered, or the default."
        ),
    ] = False,
    jobs: Jobs = None,
    plugins: Plugins = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Fit the threshold to the gallery's own sensor, for a false match rate."""
    from ridgevein.gallery.gallery import Gallery

    if reset:
        threshold = Gallery(gallery_file).reset_threshold()
        text = "No threshold now." if threshold is None else f"Threshold {threshold:.4f} again."
        show(as_json, {"threshold": threshold}, lambda: text)
        return
    found = Gallery(gallery_file).calibrate(fmr, jobs, quiet)
    summary = (
        "Threshold {threshold:.4f} for an FMR of {fmr:g}, fitted on {fingers:,} fingers. "
        "Among them it accepts\n"
        "{impostors_accepted:,} of {impostor_attempts:,} impostor attempts and "
        "{genuine_accepted:,} of {genuine_attempts:,} genuine ones."
    )
    if (fall := (found["threshold_before"] or found["threshold"]) - found["threshold"]) > 0:
        summary += (
            "\nThat is {fall:.4f} lower than {threshold_before:.4f}, which accepted "
            "{impostors_accepted_before:,} of those impostor attempts.\n"
            "`vein calibrate {file} --reset` undoes it."
        )
    show(as_json, found, lambda: summary.format(fall=fall, file=gallery_file, **found))
