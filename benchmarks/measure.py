"""Time and peak memory, as every benchmark takes them."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits


def timed(call, repeats=1):
    """The median seconds of a call, and its value."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = call()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], value


def clocked(call, *arguments, **options):
    """The value of a call, its seconds, and its processor seconds."""
    start, cpu = time.perf_counter(), time.process_time()
    value = call(*arguments, **options)
    return value, time.perf_counter() - start, time.process_time() - cpu


def on_one_thread(call):
    """The processor seconds of a call whose BLAS and OpenMP have one thread, and its value."""
    with threadpool_limits(1):
        start = time.process_time()
        value = call()
        return time.process_time() - start, value


def alone(function, *arguments):
    """A function's value in a new process, and that whole process's peak memory in MB."""
    # A spawned process would start out with its parent's peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    value = function(*arguments)
    return value, megabytes(resource.getrusage(resource.RUSAGE_SELF))


def megabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run_parts(*parts):
    """Run the parts that the command line names, or all of them."""
    known = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or known:
        if name not in known:
            sys.exit(f"The parts are: {', '.join(known)}.")
        print(f"\n{known[name].__doc__}", flush=True)
        known[name]()
