"""The `locate` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Job, output_option, with_job, without


@with_job
@without("neighbors", "metric", "exact_neighbors", "strict_phylip")
def locate(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the positions.")] = None,
    anchors: Annotated[
        Path | None, typer.Option(help="A table of names and their known positions.")
    ] = None,
    dim: Annotated[
        int | None, typer.Option(help="Default: that of the anchors, or what predicts best.")
    ] = None,
    deviations: Annotated[
        str | None, typer.Option(help="The column of standard deviations, or none.")
    ] = None,
    suspects: Annotated[
        Path | None, typer.Option(help="The file for the list of wrong ranges.")
    ] = None,
) -> None:
    """Find positions, with their errors, from the measured distances of some pairs."""
    from geomlens.locating.inputs import anchor_points, read_ranges

    job.will_write(output, suspects, reading=[anchors])
    known = None if anchors is None else anchor_points(anchors, job.encoding)
    ranges = read_ranges(job.file, **job.reading)
    job.announce(ranges)
    result = gl.locate(ranges, dim, known, deviations=deviations, seed=job.seed, **job.running)
    with job.delivering(result, output, suspects) as outputs:
        if output:
            outputs.table(result.to_table(), output, index=True)
        if suspects:
            outputs.table(result.suspects, suspects, index=False)
