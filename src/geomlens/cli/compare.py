"""The `compare` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Job, color_file, output_option, with_job, without


@with_job
@without("strict_phylip")
def compare(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the best coordinates.")] = None,
    labels: Annotated[
        str | None,
        typer.Option(help="A table of some names and their classes, or a column of the points."),
    ] = None,
    dims: Annotated[str, typer.Option(help="The dimensions to try.")] = "2,4,8,16,32",
) -> None:
    """Score each space and dimension on hidden pairs or on labels, and embed in the best."""
    words = dims.replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise gl.InputError(f"--dims takes whole numbers, such as 2,4,8, and not {dims!r}.")
    job.will_write(output, reading=[color_file(labels)])
    data = job.read()
    result = gl.compare(
        data, job.labels(labels, data), map(int, words), seed=job.seed, **job.running
    )
    if result.best is None:
        job.show(result)
        return
    with job.delivering(result, output) as outputs:
        if output:
            outputs.table(result.best.to_frame(), output, index=True)
