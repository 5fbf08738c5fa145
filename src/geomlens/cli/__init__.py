"""The command line. Nothing heavy is imported until a command runs, so that help is quick."""

import gc
import logging
import os

from geomlens.cli.commands import app
from geomlens.cli.ctrl_c import watched


def main() -> None:
    # No job uses the threads of BLAS. They slow the start, and under `ulimit` they crash it.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Libraries log tracebacks of failures that the command puts in one message.
    logging.disable(logging.ERROR)
    # Imports and compiling make millions of objects that last, which the collector would revisit.
    gc.set_threshold(1_000_000)
    try:
        watched(lambda: app(prog_name="geomlens"))
    finally:
        gc.freeze()
