"""The `diagnose` command."""

import geomlens as gl
from geomlens.cli.job import Job, Scheduler, with_job, without


@with_job
@without("raw_names", "strict_phylip")
def diagnose(job: Job, scheduler: Scheduler = None) -> None:
    """Say whether the data is spherical, flat or hyperbolic, or has no geometry."""
    job.show(gl.diagnose(job.read(), seed=job.seed, client=scheduler, **job.running))
