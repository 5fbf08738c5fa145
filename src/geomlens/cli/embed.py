"""The `embed` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import geomlens as gl
from geomlens.cli.job import (
    STOPPED_SHORT,
    Color,
    Components,
    Job,
    Scheduler,
    color_file,
    output_option,
    with_job,
    without,
)
from geomlens.cli.links import Directed
from geomlens.core.errors import check_choice, whole_number
from geomlens.spaces.spaces import HYPERBOLIC, SPHERICAL, Factor, read_request

if TYPE_CHECKING:
    import pandas as pd

# The space that each form of coordinates calls for.
_FORMS = {"model": "auto", "poincare": "H", "latlon": "S2", "tangent": "auto"}


@with_job
@without("strict_phylip")
def embed(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the coordinates.")] = None,
    space: Annotated[
        str, typer.Option(help="auto, single, any (adds M and C), or such as E2, C10 or H5xS5.")
    ] = "auto",
    dim: Annotated[
        str | None, typer.Option(help="The dimension, or auto, if --space names none (default 2).")
    ] = None,
    preserve: Annotated[
        str, typer.Option(help="distances, order, balanced, neighbors, links or hierarchy.")
    ] = "distances",
    components: Components = "all",
    parents_first: Annotated[
        bool | None, typer.Option(help="Whether a hierarchy's rows run from parent to child.")
    ] = None,
    directed: Directed = None,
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
        str,
        typer.Option(help="What -o holds: model, tangent, poincare (for H) or latlon (for S2)."),
    ] = "model",
    recenter: Annotated[str | None, typer.Option(help="The name to put at the origin.")] = None,
    nearest: Annotated[
        int | None, typer.Option(help="Let -o hold each point's nearest, this many of them.")
    ] = None,
    pairs: Annotated[
        Path | None, typer.Option(help="Let -o hold the distances of the pairs in this file.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="A JSON file for the whole embedding, for --into or --saved."),
    ] = None,
    into: Annotated[
        Path | None, typer.Option(help="A saved embedding, to place the file's new points in.")
    ] = None,
    saved: Annotated[
        bool, typer.Option("--saved", help="FILE is a saved embedding: use it, and fit nothing.")
    ] = False,
    color: Color = None,
    scheduler: Scheduler = None,
) -> None:
    """Give coordinates in a flat, spherical or hyperbolic space, or in a product of them."""
    from geomlens.embedding.stored import add_embedding
    from geomlens.io.links import network_of
    from geomlens.io.named_pairs import known_places, labels_in
    from geomlens.io.output.disk_space import BYTES_PER_NUMBER, check_room
    from geomlens.report.coloring import check_color

    check_choice("coordinates", coordinates, _FORMS)
    job.will_write(output, reading=[pair_weights, into, pairs])
    job.will_write(output, save, table=False, reading=[pair_weights, pairs, color_file(color)])
    if (color and (via or not job.plot)) or (job.plot and into):
        raise gl.InputError(
            "--color needs --plot and no --via, and --plot does not go with --into."
        )
    _check_tables(output, coordinates, nearest, pairs, into)
    fitting: dict[str, Any] = {
        "preserve": preserve,
        "components": components,
        "parents_first": parents_first,
        "directed": directed,
        "pair_weights": pair_weights,
        "via": via,
        "epsilon": epsilon,
        "client": scheduler,
    }
    if into or saved:
        settings: tuple[str, ...] = (
            "space",
            "dim",
            "preserve",
            "components",
            "parents_first",
            "pair_weights",
        )
        settings += ("directed", "via", "epsilon", "scheduler")
        others = (
            ("save", "saved")
            if into
            else ("seed", "time_limit", *job.reading.keys() - {"encoding"})
        )
        job.refuse(*settings, *others, beside="a saved embedding")
    asked, colors = None if pairs is None else labels_in(pairs, encoding=job.encoding), color
    if into or saved:
        result = gl.load_embedding(into or job.file)
        _check_form(coordinates, result.space, None)
    else:
        space = _FORMS[coordinates] if space.lower() == "auto" else space
        dimension = int(dim) if dim and dim.lstrip("+-").isdecimal() else dim
        _check_form(coordinates, space, dimension)
        request = read_request(space, dimension)
        data = (
            job.read_as_given(purpose="links")
            if preserve == "hierarchy"
            else job.read(purpose="links" if preserve == "links" else None)
        )
        if not isinstance(data, gl.Tree):
            colors = job.colors(color, data)
            placed = data
            if preserve == "links" and isinstance(data, gl.Graph):
                placed = network_of(data, directed).graph
            check_color(colors, placed)
            # A mistyped name should not cost the fit.
            known_places([] if recenter is None else [recenter], placed.names)
            known_places([] if asked is None else dict.fromkeys(asked.flat), placed.names)
        check_room(output, BYTES_PER_NUMBER * len(data) * (request.dim or 1))
        result = gl.embed(data, space=space, dim=dimension, seed=job.seed, **fitting, **job.running)
    if recenter is not None:
        result = result.recentered(recenter)
    if into:
        _place(job, result, output, coordinates)
        return
    table = _table(job, result, coordinates, nearest, asked) if output else None
    with job.delivering(result, output, save, color=colors) as outputs:
        if output and table is not None:
            outputs.table(table, output, index=nearest is None and asked is None)
        if save:
            add_embedding(outputs, result, save)


def _check_tables(
    output: Path | None, form: str, nearest: int | None, pairs: Path | None, into: Path | None
) -> None:
    if nearest is None and pairs is None:
        return
    if nearest is not None:
        whole_number("nearest", nearest, least=1)
    flag = "--pairs" if pairs else "--nearest"
    others = {"--nearest": nearest and pairs, "--coordinates": form != "model", "--into": into}
    if rival := next(filter(others.get, others), None):
        raise gl.InputError(f"{flag} and {rival} would both be written to -o. Give one of them.")
    if not output:
        raise gl.InputError(f"{flag} needs -o FILE for its table.")


def _table(
    job: Job, embedding: "gl.Embedding", form: str, nearest: int | None, pairs: Any
) -> "pd.DataFrame":
    import pandas as pd

    if nearest is not None:
        return embedding.nearest(nearest, threads=job.threads, progress=not job.quiet)
    if pairs is not None:
        table = pd.DataFrame(pairs, columns=["source", "target"])
        return table.assign(distance=embedding.distances(pairs))
    return _in_form(embedding, embedding.to_frame(), form)


def _place(job: Job, known: "gl.Embedding", output: Path | None, form: str) -> None:
    from geomlens.core.result import FORMAT_VERSION
    from geomlens.io import load_as_given

    try:
        purpose = "lengths" if known.measured_against == "direct" else None
        new = load_as_given(job.file, **job.reading, purpose=purpose)
    except gl.InputError as error:
        hint = "To leave out some distances, list the others as source, target and distance."
        raise gl.InputError(f"{error} {hint}" if job.file.is_file() else str(error)) from None
    if not isinstance(new, gl.Points):
        # A table of distances to known points is read as points, which would puzzle the user.
        job.announce(new)
    placed = known.transform(new, seed=job.seed, **job.running)
    with job.outputs() as outputs:
        if output:
            outputs.table(_in_form(known, placed, form), output, index=True)
    summary = {"format_version": FORMAT_VERSION, "space": known.space, "placed": len(placed)}
    summary["stopped_by"] = stop = placed.attrs["stopped_by"]
    words = f"Placed {len(placed):,} new among {len(known.names):,} known points in {known.space}."
    job.print(summary if job.as_json else words)
    job.tell_written(output)
    if stop:
        raise typer.Exit(STOPPED_SHORT)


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
    if form == "tangent":
        # Each factor keeps its columns but the one along the origin.
        tangent = points.loc[:, ~points.columns.str.endswith("x0")].copy()
        tangent[:] = embedding.to_tangent(points)
        return tangent
    if form == "poincare":
        ball = points.iloc[:, 1:].copy()
        ball[:] = embedding.to_poincare(points)
        return ball
    return points
