"""The `cluster` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import CheckpointFile, Job, output_option, with_job, without


@with_job
@without("strict_phylip")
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
    records: Annotated[
        Path | None, typer.Option(help="A table of all records, also of those without pairs.")
    ] = None,
    one_per: Annotated[
        str | None,
        typer.Option(help="A column of the records: no cluster holds two with the same value."),
    ] = None,
    together: Annotated[
        Path | None, typer.Option(help="A list of pairs that must share a cluster.")
    ] = None,
    apart: Annotated[
        Path | None, typer.Option(help="A list of pairs that must not share a cluster.")
    ] = None,
    review: Annotated[
        Path | None, typer.Option(help="The file for the overruled pairs, heaviest first.")
    ] = None,
    margins: Annotated[
        Path | None, typer.Option(help="The file for what each name's next best cluster costs.")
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
    from geomlens.clustering.given_pairs import lists_no_pairs
    from geomlens.io.signed import load_signed
    from geomlens.io.tables.cells import is_number, to_number

    job.will_write(output, review, margins, other=checkpoint, reading=[records, together, apart])
    unlisted = (
        to_number(missing.replace(",", "."), ".") if missing and is_number(missing) else missing
    )
    signed: gl.SignedGraph | Path
    if jaccard:
        if threshold is not None:
            raise gl.InputError("--jaccard ignores the edge values. Leave out --threshold.")
        graph = job.read(weights=None if job.kind == "distances" else "ignore")
        signed = load_signed(gl.jaccard_signs(graph), missing=unlisted)
    elif records and lists_no_pairs(job.file, job.encoding):
        signed = job.file
    else:
        signed = load_signed(
            job.source,
            missing=unlisted,
            threshold=threshold,
            constrained=one_per is not None or not lists_no_pairs(apart, job.encoding),
            **job.reading,
        )
        job.announce(signed)
    result = gl.cluster(
        signed,
        records=records,
        one_per=one_per,
        together=together,
        apart=apart,
        gamma=gamma,
        seed=job.seed,
        checkpoint=checkpoint,
        encoding=job.encoding,
        **job.running,
    )
    with job.delivering(result, output, review, margins) as outputs:
        labels = result.labels.to_frame()
        if output:
            outputs.table(labels, output, index=True)
        if review:
            outputs.table(result.disagreements, review, index=False)
        if margins:
            table = labels.assign(margin=result.margins.to_numpy(), tied=result.tied.to_numpy())
            outputs.table(
                table.sort_values(["tied", "margin"], ascending=[False, True]), margins, index=True
            )
