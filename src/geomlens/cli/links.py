"""The `links` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Job, output_option, with_job, without

Directed = Annotated[
    bool | None,
    typer.Option("--directed/--undirected", help="Whether a link a, b differs from b, a."),
]


@with_job
@without("strict_phylip")
def links(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the links.")] = None,
    pairs: Annotated[
        Path | None, typer.Option(help="A list of pairs to score, in place of a search.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many of the likeliest missing edges.")] = 100,
    space: Annotated[str, typer.Option(help="auto, or such as H, H2, E16 or H2xS2.")] = "auto",
    dim: Annotated[
        int | None, typer.Option(help="The dimension, if --space names none (default 2 and 16).")
    ] = None,
    directed: Directed = None,
    blend: Annotated[
        bool,
        typer.Option(help="Whether paths, degrees and other scores count beside the distances."),
    ] = True,
) -> None:
    """List the likeliest missing edges, and test the method on edges that it hides."""
    from geomlens.io.named_pairs import labels_in

    job.will_write(output, reading=[pairs])
    asked = None if pairs is None else labels_in(pairs, encoding=job.encoding)
    result = gl.predict_links(
        job.read(purpose="links"),
        asked,
        top,
        space,
        directed=directed,
        dim=dim,
        blend=blend,
        seed=job.seed,
        **job.running,
    )
    with job.delivering(result, output) as outputs:
        if output:
            outputs.table(result.links, output, index=False)
