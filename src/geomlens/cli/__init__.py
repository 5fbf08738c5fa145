"""The command line. Nothing heavy is imported until a command runs, so that help is quick."""

from geomlens.cli.commands import app


def main() -> None:
    app(prog_name="geomlens")
