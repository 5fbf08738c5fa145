"""The command line. Nothing heavy is imported until a command runs, so that help is quick."""

from geomlens.cli.commands import app
from geomlens.cli.ctrl_c import watched
from geomlens.core.memory import spare_address_space


def main() -> None:
    spare_address_space()
    watched(lambda: app(prog_name="geomlens"))
