"""The `repair` command."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

import geomlens as gl
from geomlens.cli.job import CheckpointFile, Job, Scheduler, output_option, with_job, without


@with_job
@without("seed")
def repair(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the repaired distances.")] = None,
    changes: Annotated[Path | None, typer.Option(help="The file for the list of changes.")] = None,
    p: Annotated[float, typer.Option("--p", help="The norm, from 1 (few changes) to inf.")] = 1,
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
    from geomlens.io import add_data
    from geomlens.io.output.disk_space import check_room_for_lengths

    job.will_write(changes, data=output, other=checkpoint, reading=[fixed, pair_weights])
    data = job.read(purpose="lengths")
    check_room_for_lengths(output, data)
    tables = bool(output) + 2 * bool(changes)
    result = gl.repair(
        data,
        p=p,
        direction=cast("Any", direction),
        fixed=fixed,
        pair_weights=pair_weights,
        tol=tol,
        checkpoint=checkpoint,
        client=scheduler,
        **job.running_to_write(data, per_edge=3 * tables, per_entry=tables),
    )
    with job.delivering(result, output, changes) as outputs:
        if output:
            add_data(outputs, result.distances, output)
        if changes:
            outputs.table(result.changes, changes, index=False)
