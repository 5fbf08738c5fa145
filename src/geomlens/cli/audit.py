"""The `audit` command."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Job, output_option, with_job, without


@with_job
@without("seed")
def audit(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the corrected distances.")] = None,
    suspects: Annotated[
        Path | None, typer.Option(help="The file for the list of wrong entries.")
    ] = None,
) -> None:
    """Name the wrong entries, and estimate their true values."""
    from geomlens.io import add_data
    from geomlens.io.output.disk_space import check_room_for_lengths

    job.will_write(suspects, data=output)
    data = job.read(purpose="lengths")
    check_room_for_lengths(output, data)
    copies = bool(output)
    result = gl.audit(data, **job.running_to_write(data, per_edge=3 * copies, per_entry=copies))
    with job.delivering(result, output, suspects) as outputs:
        if output:
            add_data(outputs, result.distances, output)
        if suspects:
            outputs.table(result.suspects, suspects, index=False)
