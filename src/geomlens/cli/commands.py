"""One thin function per command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.curvature import curvature
from geomlens.cli.embed import embed
from geomlens.cli.job import (
    CheckpointFile,
    Color,
    Job,
    Scheduler,
    color_file,
    output_option,
    with_job,
)
from geomlens.cli.trees import nearest_hyperbolic, tree

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"geomlens {version('geomlens')}")
        raise typer.Exit


@app.callback()
def _geomlens(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Find, repair and use the geometry of graphs, distance matrices and points."""


@app.command()
@with_job
def analyze(
    job: Job,
    output: Annotated[
        Path | None, output_option("The folder to write (default: NAME-geomlens).")
    ] = None,
    color: Color = None,
    scheduler: Scheduler = None,
) -> None:
    """Check and repair the distances, find their geometry, and embed them in it."""
    from geomlens.analysis import FILES, REPORT
    from geomlens.report.coloring import check_color

    folder = output or Path(f"{job.file.name.split('.')[0]}-geomlens")
    job.will_write(*(folder / name for name in FILES), table=False, reading=[color_file(color)])
    if job.plot:
        raise gl.InputError(f"analyze puts its figures in {folder / REPORT}. Leave out --plot.")
    data = job.read()
    check_color(color, data)
    result = gl.analyze(data, seed=job.seed, client=scheduler, **job.running)
    result = replace(result, _provenance=job.provenance)
    result.save(folder, raw_names=job.raw_names, color=color)
    converged = result.repair is None or result.repair.converged
    job.show(result, folder, converged=converged)
    job.tell(f"Open {folder / REPORT} in a browser.")


@app.command()
@with_job
def inspect(job: Job) -> None:
    """Say what the file holds, and whether it is a metric."""
    job.show(gl.inspect(job.read_as_given(), threads=job.threads, progress=not job.quiet))


@app.command()
@with_job
def diagnose(job: Job, scheduler: Scheduler = None) -> None:
    """Say whether the data is spherical, flat or hyperbolic, and how curved."""
    job.show(gl.diagnose(job.read(), seed=job.seed, client=scheduler, **job.running))


@app.command()
@with_job
def repair(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the repaired distances.")] = None,
    changes: Annotated[Path | None, typer.Option(help="The file for the list of changes.")] = None,
    p: Annotated[float, typer.Option("--p", help="The norm, from 1 (finds typos) to inf.")] = 1,
    direction: Annotated[str, typer.Option(help="both, or only raise or lower entries.")] = "both",
    fixed: Annotated[
        Path | None, typer.Option(help="A list of pairs that must not change.")
    ] = None,
    pair_weights: Annotated[
        Path | None, typer.Option(help="Pairs with weights; heavier ones change less.")
    ] = None,
    tol: Annotated[
        float | None, typer.Option(help="The relative gap (default 1e-3; 1e-6 for p = 2).")
    ] = None,
    checkpoint: CheckpointFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the nearest metric, and list the entries that had to change."""
    from geomlens.io.output.disk_space import check_room_for_lengths

    job.will_write(changes, data=output, other=checkpoint, reading=[fixed, pair_weights])
    data = job.read(for_repair=True)
    check_room_for_lengths(output, data)
    result = gl.repair(
        data,
        p=p,
        direction=direction,
        fixed=fixed,
        pair_weights=pair_weights,
        tol=tol,
        checkpoint=checkpoint,
        client=scheduler,
        **job.running,
    )
    with job.delivering(result, output, changes, converged=result.converged) as outputs:
        if output:
            outputs.data(result.distances, output)
        if changes:
            outputs.table(result.changes, changes, index=False)


@app.command()
@with_job
def cluster(
    job: Job,
    output: Annotated[Path | None, output_option("The file for each name's cluster.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Values are probabilities; above this, a pair is alike.")
    ] = None,
    missing: Annotated[
        str | None,
        typer.Option(help="Unlisted pairs are: unknown (default), negative, or this score."),
    ] = None,
    jaccard: Annotated[
        bool, typer.Option("--jaccard", help="Score by shared neighbors; ignore edge values.")
    ] = False,
    gamma: Annotated[
        float | None, typer.Option(help="Regularize the relaxation; the bound gets weaker.")
    ] = None,
    checkpoint: CheckpointFile = None,
) -> None:
    """Group nodes by signed scores or match probabilities, and bound how good any grouping is."""
    from geomlens.io.signed import load_signed
    from geomlens.io.tables.cells import is_number

    job.will_write(output, other=checkpoint)
    unlisted = float(missing.replace(",", ".")) if missing and is_number(missing) else missing
    if jaccard:
        if threshold is not None:
            raise gl.InputError("--jaccard ignores the edge values. Leave out --threshold.")
        graph = job.read(weights=None if job.kind == "distances" else "ignore")
        signed = load_signed(gl.jaccard_signs(graph), missing=unlisted)
    else:
        signed = load_signed(job.file, missing=unlisted, threshold=threshold, **job.reading)
        job.announce(signed)
    result = gl.cluster(signed, gamma=gamma, seed=job.seed, checkpoint=checkpoint, **job.running)
    with job.delivering(result, output) as outputs:
        if output:
            outputs.table(result.labels.to_frame(), output, index=True)


@app.command()
@with_job
def learn_metric(
    job: Job,
    output: Annotated[
        Path | None, output_option("The file for the distances or the new points.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="The column of a point's class.")] = None,
    prior: Annotated[Path | None, typer.Option(help="With pairs: distances to stay near.")] = None,
    balance: Annotated[float, typer.Option(help="With pairs: the weight of similar ones.")] = 0.5,
) -> None:
    """Learn distances from pairs marked +1 or -1, or new coordinates from points with classes."""
    from geomlens.learning.signed_pairs import split_by_sign

    job.will_write(data=output, reading=[prior])
    result: gl.Mahalanobis | gl.LearnedMetric
    learned: gl.Points | gl.Distances
    if classes is None:
        similar, dissimilar = split_by_sign(
            job.read(kind="graph", weights="length", values_for="marks"), job.file
        )
        result = gl.learn_metric(similar, dissimilar, prior=prior, balance=balance, **job.running)
        learned = result.distances
    else:
        if prior or balance != 0.5:
            raise gl.InputError("--prior and --balance go with pairs, and not with --classes.")
        points = job.read(kind="points", label_column=classes)
        assert isinstance(points, gl.Points)
        result = gl.learn_mahalanobis(points, classes=classes, seed=job.seed, **job.running)
        learned = replace(points, coordinates=result.transform(points))
    with job.delivering(result, output, converged=result.converged) as outputs:
        if output:
            outputs.data(learned, output)


app.command()(curvature)
app.command()(embed)
app.command()(tree)
app.command()(nearest_hyperbolic)
