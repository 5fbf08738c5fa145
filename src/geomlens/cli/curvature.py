"""The `curvature` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import geomlens as gl
from geomlens.cli.job import Components, Job, Scheduler, output_option, with_job, without
from geomlens.runtime import interruption


class Method(StrEnum):
    OLLIVIER = "ollivier"
    FORMAN = "forman"
    GROWTH = "growth"
    DELTA = "delta"


@with_job
@without("strict_phylip")
def curvature(
    job: Job,
    output: Annotated[
        Path | None, output_option("The file for each edge's value (growth: each node's).")
    ] = None,
    method: Annotated[Method, typer.Option(help="The measure.")] = Method.OLLIVIER,
    nodes: Annotated[
        Path | None, typer.Option(help="ollivier, forman: the file for each node's mean.")
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="ollivier: the mass that stays on a node (default 0).")
    ] = None,
    triangles: Annotated[
        bool, typer.Option("--triangles", help="forman: add 3 for each triangle.")
    ] = False,
    radius: Annotated[
        list[str] | None, typer.Option(help="growth: one radius, or several as 3,4,5 (default 3).")
    ] = None,
    controls: Annotated[
        int,
        typer.Option(
            help="ollivier, forman, delta: compare with this many random data sets of the same "
            "size, such as graphs with the same degrees.",
            metavar="N",
            show_default=False,
        ),
    ] = 0,
    components: Components = "all",
    scheduler: Scheduler = None,
) -> None:
    """Measure where the data is curved: Ricci curvature, the growth score or Gromov's delta."""
    for flag, given, methods in (
        ("--nodes", nodes, (Method.OLLIVIER, Method.FORMAN)),
        ("--alpha", alpha is not None, (Method.OLLIVIER,)),
        ("--triangles", triangles, (Method.FORMAN,)),
        ("--radius", radius, (Method.GROWTH,)),
        ("--controls", controls, (Method.OLLIVIER, Method.FORMAN, Method.DELTA)),
        ("--components", components != "all", (Method.DELTA,)),
        ("--scheduler", scheduler is not None, (Method.OLLIVIER, Method.GROWTH)),
    ):
        if given and method not in methods:
            raise gl.InputError(f"{flag} goes with --method {' or '.join(methods)}, not {method}.")
    job.will_write(output, nodes)
    if method == Method.GROWTH:
        _growth(job, output, ",".join(radius or ["3"]), scheduler)
    elif method == Method.DELTA:
        _delta(job, output, controls, components)
    else:
        chance: dict[str, Any] = {"controls": controls, "seed": job.seed}
        if method == Method.OLLIVIER:
            result = gl.ollivier_ricci(
                job.read(), alpha=alpha or 0.0, client=scheduler, **chance, **job.running
            )
        else:
            result = gl.forman_ricci(job.read(), triangles=triangles, **chance, **job.running)
        if interruption.pressed.is_set() and result.nodes.isna().all():
            raise gl.InputError("Ctrl-C came before any edge had a value. Nothing was written.")
        with job.delivering(result, output, nodes) as outputs:
            if output:
                outputs.table(result.edges, output, index=False)
            if nodes:
                outputs.table(result.nodes.to_frame(), nodes, index=True)


def _growth(job: Job, output: Path | None, listed: str, scheduler: str | None) -> None:
    try:
        radii = [int(radius) for radius in listed.split(",")]
    except ValueError:
        raise gl.InputError(
            f"--radius takes whole numbers such as 3,4,5, not {listed!r}."
        ) from None
    result = gl.growth_score(
        job.read(), radius=radii, seed=job.seed, client=scheduler, **job.running
    )
    with job.delivering(result, output) as outputs:
        if output:
            outputs.table(result.nodes, output, index=True)


def _delta(job: Job, output: Path | None, controls: int, components: Any) -> None:
    import pandas as pd

    result = gl.gromov_delta(
        job.read(), controls=controls, components=components, seed=job.seed, **job.running
    )
    if not output:
        job.show(result)
        return
    row = {
        name: getattr(result, name) for name in ("lower", "upper", "exact", "diameter", "relative")
    }
    row |= {f"witness_{place}": name for place, name in enumerate(result.witness, 1)}
    with job.delivering(result, output) as outputs:
        outputs.table(pd.DataFrame([row]), output, index=False)
