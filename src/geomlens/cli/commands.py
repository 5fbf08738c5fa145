"""The list of commands. Each is a thin function in a module of its own."""

from typing import Annotated

import typer

import geomlens as gl
from geomlens.cli.analyze import analyze
from geomlens.cli.audit import audit
from geomlens.cli.cluster import cluster
from geomlens.cli.compare import compare
from geomlens.cli.compile import compile_kernels
from geomlens.cli.curvature import curvature
from geomlens.cli.diagnose import diagnose
from geomlens.cli.embed import embed
from geomlens.cli.inspect import inspect
from geomlens.cli.learn_metric import learn_metric
from geomlens.cli.links import links
from geomlens.cli.locate import locate
from geomlens.cli.repair import repair
from geomlens.cli.trees import nearest_hyperbolic, tree

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"geomlens {gl.__version__}")
        raise typer.Exit


@app.callback()
def _geomlens(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Find, repair and use the geometry of graphs, distance matrices and points."""


for command in (
    analyze,
    inspect,
    audit,
    diagnose,
    repair,
    cluster,
    learn_metric,
    curvature,
    embed,
    compare,
    locate,
    links,
    tree,
    nearest_hyperbolic,
):
    app.command()(command)
app.command("compile")(compile_kernels)
