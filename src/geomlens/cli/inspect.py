"""The `inspect` command."""

import geomlens as gl
from geomlens.cli.job import Job, with_job, without


@with_job
@without("seed", "time_limit", "raw_names", "strict_phylip", "plot")
def inspect(job: Job) -> None:
    """Say what the file holds, and whether it is a metric."""
    job.show(gl.inspect(job.read_as_given(), threads=job.threads, progress=not job.quiet))
