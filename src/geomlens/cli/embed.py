"""The `embed` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Color, Job, Scheduler, color_file, output_option, with_job
from geomlens.core.errors import check_choice
from geomlens.spaces.spaces import HYPERBOLIC, SPHERICAL, Factor, read_request

if TYPE_CHECKING:
    import pandas as pd

# The space that each form of coordinates calls for.
_FORMS = {"model": "auto", "poincare": "H", "latlon": "S2"}


@with_job
def embed(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the coordinates.")] = None,
    space: Annotated[
        str, typer.Option(help="auto, single, any (adds M and C), or such as E2, C10 or H5xS5.")
    ] = "auto",
    dim: Annotated[
        str | None, typer.Option(help="The dimension, or auto, if --space names none (default 2).")
    ] = None,
    preserve: Annotated[str, typer.Option(help="distances, balanced or neighbors.")] = "distances",
    pair_weights: Annotated[
        Path | None, typer.Option(help="Pairs with weights; heavier ones are kept better.")
    ] = None,
    via: Annotated[
        str | None, typer.Option(help="tree: fit a tree, and place that in hyperbolic space.")
    ] = None,
    epsilon: Annotated[
        float | None, typer.Option(help="With --via: the tree's worst distortion (default 0.1).")
    ] = None,
    coordinates: Annotated[
        str, typer.Option(help="What -o holds: model, poincare (for H) or latlon (for S2).")
    ] = "model",
    save: Annotated[
        Path | None, typer.Option(help="A JSON file for the whole embedding, to use with --into.")
    ] = None,
    into: Annotated[
        Path | None, typer.Option(help="A saved embedding, to place the file's new points in.")
    ] = None,
    color: Color = None,
    scheduler: Scheduler = None,
) -> None:
    """Give coordinates in a flat, spherical or hyperbolic space, or in a product of them."""
    from geomlens.embedding.stored import add_embedding
    from geomlens.io.output.disk_space import BYTES_PER_NUMBER, check_room
    from geomlens.report.coloring import check_color

    check_choice("coordinates", coordinates, _FORMS)
    job.will_write(output, reading=[pair_weights, into])
    job.will_write(output, save, table=False, reading=[pair_weights, color_file(color)])
    if (color and (via or not job.plot)) or (job.plot and into):
        raise gl.InputError(
            "--color needs --plot and no --via, and --plot does not go with --into."
        )
    if into:
        if (space, preserve) != ("auto", "distances") or any(
            (dim, pair_weights, via, epsilon, save, scheduler)
        ):
            raise gl.InputError(
                "--into takes its settings from the saved embedding. Leave out --space, --dim, "
                "--preserve, --pair-weights, --via, --epsilon, --save and --scheduler."
            )
        _place(job, gl.load_embedding(into), output, coordinates)
        return
    space = _FORMS[coordinates] if space.lower() == "auto" else space
    dimension = int(dim) if dim and dim.lstrip("+-").isdecimal() else dim
    _check_form(coordinates, space, dimension)
    request = read_request(space, dimension)
    data = job.read()
    check_color(color, data)
    check_room(output, BYTES_PER_NUMBER * len(data) * (request.dim or 1))
    result = gl.embed(
        data,
        space=space,
        dim=dimension,
        preserve=preserve,
        pair_weights=pair_weights,
        via=via,
        epsilon=epsilon,
        seed=job.seed,
        client=scheduler,
        **job.running,
    )
    with job.delivering(result, output, save, color=color) as outputs:
        if output:
            outputs.table(_in_form(result, result.to_frame(), coordinates), output, index=True)
        if save:
            add_embedding(outputs, result, save)


def _place(job: Job, known: "gl.Embedding", output: Path | None, form: str) -> None:
    _check_form(form, known.space, None)
    from geomlens.core.result import FORMAT_VERSION
    from geomlens.embedding.result import internals
    from geomlens.io import load

    try:
        purpose = "lengths" if internals(known).given == "distances" else None
        new = load(job.file, **job.reading, purpose=purpose)
    except gl.InputError as error:
        hint = "To leave out some distances, list the others as source, target and distance."
        raise gl.InputError(f"{error} {hint}" if job.file.is_file() else str(error)) from None
    if not isinstance(new, gl.Points):
        # A table of distances to known points is read as points, which would puzzle the user.
        job.announce(new)
    placed = known.transform(new, seed=job.seed, threads=job.threads, progress=not job.quiet)
    with job.outputs() as outputs:
        if output:
            outputs.table(_in_form(known, placed, form), output, index=True)
    summary = {"format_version": FORMAT_VERSION, "space": known.space, "placed": len(placed)}
    words = f"Placed {len(placed):,} new among {len(known.names):,} known points in {known.space}."
    job.print(summary if job.as_json else words)
    job.tell_written(output)


def _check_form(form: str, space: str, dim: int | str | None) -> None:
    """Refuse before the work a form of coordinates that the space cannot give."""
    request = read_request(space, dim)
    spaces = request.spaces(request.dim or 0)
    if form == "latlon" and spaces != [(Factor(SPHERICAL, 2),)]:
        raise gl.InputError(f"--coordinates latlon needs the space S2, not {space}.")
    if form == "poincare" and [each.sign for own in spaces for each in own] != [HYPERBOLIC]:
        raise gl.InputError(f"--coordinates poincare needs one space such as H2, not {space}.")


def _in_form(embedding: "gl.Embedding", points: "pd.DataFrame", form: str) -> "pd.DataFrame":
    if form == "latlon":
        return embedding.to_latlon(points)
    if form == "poincare":
        ball = points.iloc[:, 1:].copy()
        ball[:] = embedding.to_poincare(points)
        return ball
    return points
