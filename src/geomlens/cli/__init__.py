"""The command line. Nothing heavy is imported until a command runs, so that help is quick."""

from geomlens.cli.commands import app
from geomlens.cli.ctrl_c import watched


def main() -> None:
    watched(lambda: app(prog_name="geomlens"))
