"""The command line. Nothing heavy is imported until a command runs, so that help is quick."""

import logging

from geomlens.cli.commands import app
from geomlens.cli.ctrl_c import watched
from geomlens.runtime.memory import spare_address_space


def main() -> None:
    spare_address_space()
    # Libraries log tracebacks of failures that the command puts in one message.
    logging.disable(logging.ERROR)
    watched(lambda: app(prog_name="geomlens"))
