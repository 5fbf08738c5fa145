"""Real worker processes on loopback, against threads."""

import os
import pickle
import signal
import socket
import subprocess
import sys
from functools import partial
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from geomlens.runtime import dask_workers as workers
from geomlens.runtime.run import Run

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def own_environment():
    """A local cluster sets variables for its workers, which later tests' processes would get."""
    with mock.patch.dict(os.environ):
        yield


def local_cluster(count):
    return distributed.LocalCluster(
        n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def network(nodes, lengths):
    graph = nx.powerlaw_cluster_graph(nodes, 4, 0.5, seed=0)
    if lengths:
        rng = np.random.default_rng(0)
        nx.set_edge_attributes(graph, {edge: 0.2 + rng.random() for edge in graph.edges}, "length")
    return gl.read(graph)


def watch_bundles(monkeypatch, before=lambda worker, sent: None):
    """A list that gets the worker and the function of each bundle that is sent."""
    sent, send = [], workers.Workers._send

    async def watched(self, worker, batch, places):
        work = pickle.loads(getattr(batch.work, "_packed", batch.work))
        sent.append((worker, getattr(work, "func", work).__name__))
        before(worker, sent)
        return await send(self, worker, batch, places)

    monkeypatch.setattr(workers.Workers, "_send", watched)
    return sent


def assert_same(one, other, *fields):
    assert one.to_dict() == other.to_dict()
    for field in fields:
        assert pd.DataFrame(getattr(one, field)).equals(pd.DataFrame(getattr(other, field)))


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_workers_give_the_results_of_threads_also_when_one_is_killed(monkeypatch, tmp_path):
    # One test, since each process of a parallel test run would start a cluster of its own.
    hops, lengths, small = network(3000, False), network(1500, True), network(60, True)
    jobs = [
        (partial(gl.ollivier_ricci, hops, alpha=0.5), "edges", {"_costs_in_time"}),
        (partial(gl.ollivier_ricci, lengths), "edges", {"_costs_in_time"}),
        (partial(gl.growth_score, lengths, radius=[3, 4]), "nodes", {"_count_in_time"}),
        (partial(gl.repair, lengths, p=1), "changes", {"_search_from"}),
        (partial(gl.solve, gl.WeightedSquares(), lengths, oracle="stochastic"), "x", set()),
        (partial(gl.embed, small, dim=3), "coordinates", {"_annealed", "_attempt"}),
        (
            partial(gl.embed, lengths, space="E3", preserve="neighbors"),
            "coordinates",
            {"_rows_between"},
        ),
        (partial(gl.diagnose, small), "fits", {"_control", "_finished"}),
    ]
    expected = [job() for job, _, _ in jobs]
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        for (job, field, functions), alone in zip(jobs, expected, strict=True):
            with monkeypatch.context() as patch:
                sent = watch_bundles(patch)
                assert_same(job(client=client), alone, field)
            assert {function for _, function in sent} >= functions
            assert len({worker for worker, _ in sent}) == 2

        gl.write(hops, tmp_path / "g.csv")
        words = ["curvature", str(tmp_path / "g.csv"), "--json"]
        remote = CliRunner().invoke(app, [*words, "--scheduler", cluster.scheduler_address])
        assert remote.stdout == CliRunner().invoke(app, words).stdout != ""

        monkeypatch.setattr(workers, "_MOST_INLINE_BYTES", 0)
        pids = client.run(os.getpid)

        def kill_on_third(worker, sent):
            if len(sent) == 3:
                os.kill(pids[worker], signal.SIGKILL)

        watch_bundles(monkeypatch, kill_on_third)
        assert_same(jobs[0][0](client=client), expected[0], "edges")
        (departed,) = set(pids) - set(client.nthreads())

        # A worker can also leave after it is counted, and before the graph is uploaded to it.
        places, upload = [departed], workers._Parcel.on

        def upload_first_to_departed(parcel, worker, client):
            return upload(parcel, places.pop() if places else worker, client)

        monkeypatch.undo()
        monkeypatch.setattr(workers._Parcel, "on", upload_first_to_departed)
        assert_same(jobs[0][0](client=client), expected[0], "edges")
        assert not places


class Tracer:
    """Leaves a line in a file wherever it is unpacked."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return eval, (f"open({str(self.path)!r}, 'a').write('unpacked\\n')",)


def test_a_lone_worker_gets_shared_data_once_and_again_after_its_death(tmp_path, monkeypatch):
    # Workers cannot import this module, so the work is made of what they have.
    work, shared = "{1}".format, Tracer(tmp_path / "trace")
    with local_cluster(1) as cluster, Run(client=cluster.scheduler_address) as run:
        for _ in range(3):
            assert run.spread(work, shared, range(9)) == list("012345678")
        assert shared.path.read_text() == "unpacked\n"
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert run.spread(work, shared, range(9)) == list("012345678")
        assert shared.path.read_text() == "unpacked\n" * 2
        monkeypatch.setattr(workers, "_SECONDS_OF_GRACE", 0)
        os.kill(frozen := cluster.workers[0].pid, signal.SIGSTOP)
        with Run(client=cluster.scheduler_address, time_limit=0.3) as hurried:
            assert hurried.spread(work, None, range(9)) == list("012345678")
        os.kill(frozen, signal.SIGCONT)
        with pytest.raises(gl.InputError, match="failed with IndexError"):
            run.spread("{5}".format, shared, range(9))


def test_a_stopped_scheduler_is_named(tmp_path, monkeypatch):
    graph = network(3000, False)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    words = ["scheduler", "--host", "127.0.0.1", "--port", str(port), "--no-dashboard"]
    words += ["--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([sys.executable, "-m", "dask", *words], stderr=subprocess.DEVNULL)
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            # With no worker, a time limit still ends the job.
            with pytest.warns(gl.GeomlensWarning, match="time limit"):
                assert gl.ollivier_ricci(graph, client=client, time_limit=0.5).stopped_by
            monkeypatch.setattr(workers, "_SECONDS_WITHOUT_WORKERS", 0)
            with pytest.raises(gl.InputError, match="has had no worker"):
                gl.ollivier_ricci(graph, client=client)
            monkeypatch.setattr(workers, "_ANSWER_SECONDS", 0.5)
            scheduler.send_signal(signal.SIGSTOP)
            with pytest.raises(gl.InputError, match=f"{address} has stopped answering"):
                gl.ollivier_ricci(graph, client=client)
            scheduler.kill()
            scheduler.wait()
            with pytest.raises(gl.InputError, match=f"{address} has stopped answering"):
                gl.ollivier_ricci(graph, client=client)
    finally:
        scheduler.kill()
        scheduler.wait()
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.5)
    gl.write(graph, tmp_path / "g.csv")
    result = CliRunner().invoke(app, ["curvature", str(tmp_path / "g.csv"), "--scheduler", address])
    assert result.exit_code == 2
    assert f"No Dask scheduler answers at {address}" in result.stderr


@pytest.mark.parametrize("client", ["", 8786, object()])
def test_what_is_no_client_is_refused(client):
    with pytest.raises(gl.InputError, match="takes an address"):
        gl.growth_score(nx.path_graph(5), client=client)


@pytest.mark.parametrize("address", ["http://127.0.0.1:1/status", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(gl.InputError, match="No Dask scheduler"):
        gl.growth_score(nx.path_graph(5), client=address)


def test_another_release_on_a_worker_is_refused():
    with pytest.raises(gl.InputError, match="same release"):
        workers._unpack(pickle.dumps(1), "0.0.0")
