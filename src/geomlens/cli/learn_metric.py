"""The `learn-metric` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import (
    Components,
    Job,
    output_option,
    with_job,
    without,
)


@with_job
@without("kind", "weights", "neighbors", "metric", "exact_neighbors")
def learn_metric(
    job: Job,
    output: Annotated[
        Path | None, output_option("The file for the distances or the new points.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="The column of a point's class.")] = None,
    prior: Annotated[Path | None, typer.Option(help="With pairs: distances to stay near.")] = None,
    balance: Annotated[float, typer.Option(help="With pairs: the weight of similar ones.")] = 0.5,
    components: Components = "all",
) -> None:
    """Learn distances from pairs marked +1 or -1, or new coordinates from points with classes."""
    from geomlens.io import add_data
    from geomlens.learning.signed_pairs import split_by_sign

    job.will_write(data=output, reading=[prior])
    result: gl.Mahalanobis | gl.LearnedMetric
    learned: gl.Points | gl.Distances
    if classes is None:
        job.refuse("seed", beside="a list of pairs")
        similar, dissimilar = split_by_sign(
            job.read(kind="graph", weights="length", purpose="marks"), job.file
        )
        result = gl.learn_metric(
            similar, dissimilar, prior=prior, components=components, balance=balance, **job.running
        )
        learned = result.distances
    else:
        job.refuse("prior", "balance", "components", beside="--classes")
        points = job.read(kind="points", label_column=classes)
        assert isinstance(points, gl.Points)
        result = gl.learn_mahalanobis(points, classes=classes, seed=job.seed, **job.running)
        learned = replace(points, coordinates=result.transform(points))
    with job.delivering(result, output) as outputs:
        if output:
            add_data(outputs, learned, output)
