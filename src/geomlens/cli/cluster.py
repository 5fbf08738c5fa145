"""The `cluster` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import CheckpointFile, Job, output_option, with_job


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
