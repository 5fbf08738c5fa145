"""The `analyze` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import geomlens as gl
from geomlens.cli.job import (
    Color,
    Job,
    Scheduler,
    color_file,
    output_option,
    with_job,
    without,
)


@with_job
@without("strict_phylip", "plot")
def analyze(
    job: Job,
    output: Annotated[
        Path | None, output_option("The folder to write (default: NAME-geomlens).")
    ] = None,
    color: Color = None,
    scheduler: Scheduler = None,
) -> None:
    """Name the wrong distances, find the geometry of the rest, and embed them in it."""
    from geomlens.analysis.result import FILES, REPORT, leftovers
    from geomlens.report.coloring import check_color

    folder = output or Path(f"{job.stem}-geomlens")
    job.will_write(*(folder / name for name in FILES), table=False, reading=[color_file(color)])
    data = job.read()
    colors = job.colors(color, data)
    check_color(colors, data)
    running = job.running_to_write(data, per_edge=16, per_entry=0)
    result = gl.analyze(data, seed=job.seed, client=scheduler, **running)
    result = replace(result, _provenance=job.provenance)
    result.save(folder, raw_names=job.raw_names, color=colors)
    if note := leftovers(result, folder):
        job.warn(note)
    job.show(result, folder)
    job.tell(f"Open {folder / REPORT} in a browser.")
