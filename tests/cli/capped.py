"""Run each command on standard input in a process of its own under a 2 GB cap, and report on it.

The processes are forked from this one, which saves each of them two seconds of imports.
"""

import json
import os
import resource
import sys
import tempfile

import geomlens.analysis.analyze  # noqa: F401
from geomlens.cli import main

for line in sys.stdin:
    cap, *words = json.loads(line)
    with tempfile.TemporaryFile("w+") as output:
        if not os.fork():
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            if cap == "ulimit":
                resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
            else:
                words += ["--max-memory", "2GB"]
            sys.argv[1:] = [*words, "--threads", "2"]
            sys.exit(main())
        _, status, usage = os.wait3(0)
        output.seek(0)
        ending = os.waitstatus_to_exitcode(status), output.read(), 1024 * usage.ru_maxrss
        print(json.dumps(ending), flush=True)
