"""The commands that fit trees and hyperbolic metrics."""

from pathlib import Path
from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.job import Components, Job, output_option, with_job, without

Tips = Annotated[
    bool, typer.Option("--tips", help="Hang a graph's inner nodes as tips of length zero.")
]


@with_job
@without("raw_names", "strict_phylip")
def tree(
    job: Job,
    output: Annotated[Path | None, output_option("The Newick file for the tree.")] = None,
    method: Annotated[
        str,
        typer.Option(
            help="bme (minimum evolution), best (closest distances), nj (neighbor joining) or "
            "treerep. auto is bme for a matrix, and else best."
        ),
    ] = "auto",
    refit: Annotated[bool, typer.Option(help="Fit the edge lengths to the loss.")] = True,
    loss: Annotated[str, typer.Option(help="relative or squared.")] = "relative",
    root: Annotated[str | None, typer.Option(help="midpoint, or the name of an outgroup.")] = None,
    tips: Tips = False,
    components: Components = "all",
) -> None:
    """Fit a tree whose paths match the distances."""
    from geomlens.distances.tree import with_tips
    from geomlens.io.output.writer import add_data, check_tree_ending

    job.will_write(output, table=False)
    if output:
        check_tree_ending(output)
    options = {"method": method, "refit": refit, "loss": loss, "seed": job.seed, **job.running}
    result = gl.fit_tree(job.read(), root=root, components=components, **options)
    with job.delivering(result, output) as outputs:
        if output:
            add_data(outputs, with_tips(result.tree) if tips else result.tree, output)


@with_job
def nearest_hyperbolic(
    job: Job,
    output: Annotated[Path | None, output_option("The file for the new distances.")] = None,
    delta: Annotated[float, typer.Option(help="Gromov's delta; 0 gives a tree metric.")] = 0.0,
    tree: Annotated[Path | None, typer.Option(help="With delta 0: the Newick file.")] = None,
    tips: Tips = False,
    components: Components = "all",
    tol: Annotated[float | None, typer.Option(help="The relative gap (default 1e-3).")] = None,
) -> None:
    """Find a nearby tree metric or delta-hyperbolic metric."""
    from geomlens.distances.tree import with_tips
    from geomlens.io.output.writer import add_data, check_tree_ending

    job.will_write(tree, table=False, data=output)
    if tips and not tree:
        raise gl.InputError("--tips shapes the file of --tree. Add that, or leave out --tips.")
    if tree:
        check_tree_ending(tree)
        if delta:
            raise gl.InputError("Only --delta 0 gives a tree. Leave out --tree or --delta.")
    result = gl.nearest_hyperbolic(
        job.read(), delta=delta, components=components, tol=tol, seed=job.seed, **job.running
    )
    with job.delivering(result, output, tree) as outputs:
        if output:
            add_data(outputs, result.distances, output)
        if tree and result.tree:
            add_data(outputs, with_tips(result.tree) if tips else result.tree, tree)
