"""Ollivier curvature on one and on two Dask workers. Usage: python benchmarks/workers.py DATA

Each worker is a process with one thread. Clusters take turns, and each is timed after a first call
has loaded its kernels. The last lines measure the costs that limit a larger cluster.
"""

import pickle
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from distributed import Client, LocalCluster

import geomlens as gl
from geomlens.runtime import dask_workers as workers
from geomlens.runtime.run import Run
from measure import timed

TURNS, CALLS = 3, 3
EMPTY_TASKS = 500


def cluster_of(count):
    return LocalCluster(
        n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def curvature(graph, **options):
    # A copy has no neighbor lists yet, so building them is on the clock.
    return gl.ollivier_ricci(replace(graph), **options).edges


def compare(graph):
    expected, seconds = curvature(graph), defaultdict(list)
    for _ in range(TURNS):
        for count in (1, 2):
            seconds["Threads", count].append(timed(partial(curvature, graph, threads=count))[0])
            # An idle cluster takes processor time too, so only one runs at a time.
            with cluster_of(count) as cluster, Client(cluster) as client:
                assert len(client.nthreads()) == count
                assert curvature(graph, client=client).equals(expected)
                for _ in range(CALLS):
                    taken, _ = timed(partial(curvature, graph, client=client))
                    seconds["Workers", count].append(taken)
    for (kind, count), taken in sorted(seconds.items()):
        gain = median(seconds[kind, 1]) / median(taken)
        spread = f"{min(taken):.2f} to {max(taken):.2f}"
        print(f"{kind}: {count}, {median(taken):.2f} s ({spread}), {gain:.2f} times as fast as 1")


def split(graph):
    """The work in blocks as 100 workers would get them, and the rest, on one thread."""
    inside, sizes = [], []

    def spread(run, work, shared, blocks, description):
        sizes.append(len(pickle.dumps(shared)))
        taken, values = zip(*(timed(lambda b=b: work(shared, b, run)) for b in blocks), strict=True)
        inside.extend(taken)
        return values

    usual = Run.spread, Run.width
    Run.spread, Run.width = spread, 100
    whole, _ = timed(lambda: curvature(graph, threads=1))
    Run.spread, Run.width = usual
    print(f"Serial: {whole - sum(inside):.3f} s. Sent to each worker: {sizes[0] / 1e6:.1f} MB.")
    print(f"{len(inside)} blocks: {sum(inside):.2f} s in all, the longest {max(inside):.3f} s.")


def task_cost():
    """The processor time of the client and the scheduler, which share this process."""
    with cluster_of(1) as cluster, Run(client=cluster.scheduler_address) as run:
        run.spread("".format, None, range(2))
        # With a width past the number of blocks, every block is a task of its own.
        usual, workers.Workers.threads = workers.Workers.threads, EMPTY_TASKS
        start = time.process_time()
        run.spread("".format, None, range(EMPTY_TASKS))
        each = (time.process_time() - start) / EMPTY_TASKS
        workers.Workers.threads = usual
    print(f"Client and scheduler: {1e3 * each:.1f} ms for each task.")


if __name__ == "__main__":
    facebook = gl.read(next(Path(sys.argv[1]).rglob("facebook.edges")))
    compare(facebook)
    split(facebook)
    task_cost()
