import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.clustering import stages
from geomlens.io.output import checkpoint
from geomlens.runtime import limits, memory
from geomlens.solver import footprint, loop

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
HERE = Path(__file__).parent


def noisy(points):
    return squareform(np.abs(np.random.default_rng(0).normal(size=points * (points - 1) // 2)))


def road_map(nodes):
    graph, rng = nx.connected_watts_strogatz_graph(nodes, 8, 0.1, seed=0), np.random.default_rng(0)
    return [(*edge, rng.random() ** 3) for edge in graph.edges]


def scored(nodes, pairs):
    rng = np.random.default_rng(0)
    ends = rng.integers(nodes, size=(pairs, 2))
    alike = ends[:, 0] % 4 == ends[:, 1] % 4
    scores = np.where(alike, 1, -0.4) + rng.normal(size=pairs)
    return [(a, b, score) for (a, b), score in zip(ends.tolist(), scores, strict=True) if a != b]


@pytest.fixture
def relaxation_alone(monkeypatch):
    """Keep clustering from going on to branch and cut."""
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 0)


class Crash(Exception):
    pass


def crash(job, monkeypatch, when):
    """Run a job that saves at every chance, and dies after the first save that `when` picks."""
    keep, saves = checkpoint.Checkpoint.keep, []

    def keep_and_crash(self, stage, state, *, now, **more):
        keep(self, stage, state, now=True, **more)
        saves.append(stage)
        if when(saves):
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(checkpoint.Checkpoint, "keep", keep_and_crash)
        job()


def count_searches(monkeypatch):
    searches, search = [], loop._search
    monkeypatch.setattr(loop, "_search", lambda *given: searches.append(1) or search(*given))
    return searches


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (noisy(40), {"p": 2}),
        (noisy(40), {"p": 1}),
        (noisy(40), {"p": 3, "pair_weights": 1 + noisy(40)}),
        (noisy(40), {"p": 2, "direction": "raise"}),
        (np.where(noisy(40) > 1.5, np.nan, noisy(40)), {"p": 2}),
        (road_map(200), {"p": 1}),
    ],
)
def test_a_repair_goes_on_from_where_it_crashed(data, options, tmp_path, monkeypatch):
    whole = gl.repair(data, **options)
    half = len(whole.history) // 2

    def job():
        return gl.repair(data, checkpoint=tmp_path / "state", **options)

    crash(job, monkeypatch, lambda saves: saves.count("rows") == half)
    searches = count_searches(monkeypatch)
    resumed = job()
    assert resumed.stopped_by is None
    assert "Resumed from" in " ".join(resumed.notes)
    assert resumed.objective_value == pytest.approx(whole.objective_value, rel=1e-3)
    assert resumed.lower_bound <= whole.objective_value * (1 + 1e-6)
    assert len(searches) == len(resumed.history) - half < len(whole.history)
    columns = ["rows_kept", "lower_bound"]
    assert resumed.history[columns].head(half + 1).equals(whole.history[columns].head(half + 1))


def test_the_least_largest_change_is_resumed(tmp_path, monkeypatch):
    whole = gl.repair(noisy(40), p=np.inf)
    job = partial(gl.repair, noisy(40), p=np.inf, checkpoint=tmp_path / "s")
    crash(job, monkeypatch, lambda saves: True)
    assert gl.repair(noisy(40), p=np.inf, checkpoint=tmp_path / "s").history.equals(whole.history)
    done = gl.repair(noisy(40), p=np.inf, time_limit=0, checkpoint=tmp_path / "s")
    assert done.stopped_by is None
    assert done.objective_value == whole.objective_value


def test_the_second_pass_after_an_absurd_entry_is_resumed(tmp_path, monkeypatch):
    matrix = noisy(30)
    matrix[0, 1] = matrix[1, 0] = 999_999

    def job():
        return gl.repair(matrix, checkpoint=tmp_path / "s")

    crash(job, monkeypatch, lambda saves: saves.count("capped") == 3)
    assert gl.repair(matrix, checkpoint=tmp_path / "s", time_limit=0).stopped_by
    rest, whole = job().objective_value - 999_999, gl.repair(matrix).objective_value - 999_999
    assert rest == pytest.approx(whole, rel=2e-3)


@pytest.mark.usefixtures("relaxation_alone")
@pytest.mark.parametrize("options", [{}, {"missing": -0.05}, {"gamma": 1}])
def test_a_clustering_goes_on_from_where_it_crashed(options, tmp_path, monkeypatch):
    pairs = scored(90, 500)
    searches = count_searches(monkeypatch)
    whole, rounds = gl.cluster(pairs, **options), len(searches)

    def job(**more):
        return gl.cluster(pairs, checkpoint=tmp_path / "s", **options, **more)

    crash(job, monkeypatch, lambda saves: saves.count("relaxation") == rounds * 2 // 3)
    at_once = job(time_limit=0)
    assert 0.95 * whole.lower_bound < at_once.lower_bound <= whole.cost
    searches.clear()
    resumed = job()
    assert len(searches) < rounds
    assert resumed.lower_bound == pytest.approx(whole.lower_bound, rel=0.01)
    assert resumed.cost <= min(at_once.cost, 1.02 * whole.cost)
    assert resumed.history["cost"].is_monotonic_decreasing


def test_branch_and_cut_keeps_its_clusters_and_its_bound(tmp_path, monkeypatch):
    job = partial(gl.cluster, scored(70, 700), checkpoint=tmp_path / "s")
    crash(job, monkeypatch, lambda saves: saves.count("matrices") == 2)
    at_once, resumed = job(time_limit=0), job()
    assert 0.8 * resumed.cost < at_once.lower_bound <= resumed.lower_bound
    assert resumed.cost <= at_once.cost
    again = job(time_limit=0)
    assert again.labels.equals(resumed.labels)
    assert again.lower_bound == pytest.approx(resumed.lower_bound)


def test_a_finished_checkpoint_gives_the_same_answer_and_a_stalled_one_says_so(tmp_path):
    job = partial(gl.repair, noisy(30), checkpoint=tmp_path / "s")
    with pytest.warns(gl.GeomlensWarning, match="no further than before"):
        job(time_limit=0)
    assert job().changes.equals(job(time_limit=0).changes)


def test_a_failed_save_is_an_error_unless_the_work_is_done(tmp_path, monkeypatch):
    def no_room(self, arrays):
        if arrays:
            raise gl.InputError("No space left.")

    monkeypatch.setattr(checkpoint.Checkpoint, "_write", no_room)
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 1e9)
    with pytest.warns(gl.GeomlensWarning, match="not up to date. No space left"):
        assert gl.repair(noisy(30), checkpoint=tmp_path / "s").stopped_by is None
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    with pytest.raises(gl.InputError, match="No space left"):
        gl.repair(noisy(30), checkpoint=tmp_path / "s")


def test_a_checkpoint_changes_no_result(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "_WORK_PER_ENTRY", 1e4)
    for call, data in ((gl.repair, noisy(30)), (gl.cluster, scored(90, 500))):
        kept = call(data, checkpoint=tmp_path / call.__name__)
        assert kept.history.equals(call(data).history)
        assert "Resumed" not in " ".join(kept.notes)


def test_other_input_and_settings_are_refused(tmp_path):
    path, matrix = tmp_path / "s.gz", noisy(12)
    gl.repair(matrix, p=2, checkpoint=path)
    before = path.read_bytes()
    for data, options, message in [
        (matrix * 1.0001, {"p": 2}, "other input"),
        (matrix, {"p": 1, "tol": 1e-6}, "with p=2"),
        (matrix, {"p": 2, "tol": 0.01}, "tol=1e-06"),
        (matrix, {"p": 2, "direction": "raise"}, 'direction="both"'),
        (matrix, {"p": 2, "fixed": [(0, 1)]}, "no `fixed`"),
        (matrix, {"p": 2, "pair_weights": 1 + matrix}, "no `pair_weights`"),
    ]:
        with pytest.raises(gl.InputError, match=message):
            gl.repair(data, checkpoint=path, **options)
    with pytest.raises(gl.InputError, match="by repair"):
        gl.cluster(scored(10, 30), checkpoint=path)
    assert path.read_bytes() == before


def test_a_foreign_or_damaged_file_is_left_alone(tmp_path):
    path, matrix = tmp_path / "s.npz", noisy(12)
    path.touch()
    gl.repair(matrix, p=2, checkpoint=path)
    good = path.read_bytes()
    with np.load(path, allow_pickle=False) as archive:
        members = dict(archive)
    flipped = bytearray(good)
    flipped[good.index(members["answer/point"].tobytes()) + 3] ^= 1
    np.savez(tmp_path / "pickled", header=np.array([{}]))
    for content in (b"a,b\n", good[:-30], flipped, (tmp_path / "pickled.npz").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(gl.InputError, match="damaged or is not"):
            gl.repair(matrix, p=2, checkpoint=path)
        assert path.read_bytes() == content
    later = json.loads(members["header"].item()) | {"format_version": 2}
    np.savez(path, **members | {"header": json.dumps(later)})
    with pytest.raises(gl.InputError, match="later geomlens"):
        gl.repair(matrix, p=2, checkpoint=path)


def formula(points):
    """Input that no change in a random generator can alter."""
    first, second = np.triu_indices(points, 1)
    return first, second, (first * 7 + second**2 * 3) % 11


def version_1_jobs():
    first, second, values = formula(10)
    few = list(zip(first.tolist(), second.tolist(), values + 1.0, strict=True))
    first, second, values = formula(72)
    signed = list(zip(first.tolist(), second.tolist(), values - 3.0, strict=True))[::13]
    return {
        "matrix": (gl.repair, squareform(formula(10)[2] + 1.0), {"p": 2}),
        "graph": (gl.repair, few[::2], {"p": 1}),
        "answer": (gl.repair, squareform(formula(10)[2] + 1.0), {"p": 1}),
        "minimax": (gl.repair, squareform(formula(10)[2] ** 2.0), {"p": np.inf}),
        "cluster": (gl.cluster, signed, {"missing": -0.25}),
    }


def test_a_clustering_of_version_1_goes_on_to_a_proof(tmp_path):
    _, pairs, options = version_1_jobs()["cluster"]
    path = shutil.copy(HERE / "version_1_cluster.npz", tmp_path)
    resumed, whole = gl.cluster(pairs, checkpoint=path, **options), gl.cluster(pairs, **options)
    assert "relaxation" in set(resumed.history["stage"]) - set(whole.history["stage"])
    assert resumed.optimal and resumed.cost == whole.cost


@pytest.mark.usefixtures("relaxation_alone")
@pytest.mark.parametrize("name", version_1_jobs())
def test_files_of_version_1_resume(name, tmp_path):
    call, data, options = version_1_jobs()[name]
    path = shutil.copy(HERE / f"version_1_{name}.npz", tmp_path)
    whole = call(data, **options)
    at_once = call(data, checkpoint=path, time_limit=0, **options)
    assert at_once.lower_bound == pytest.approx(whole.lower_bound, rel=0.01)
    assert at_once.lower_bound > 1.05 * call(data, time_limit=0, **options).lower_bound
    resumed = call(data, checkpoint=path, **options)
    assert resumed.lower_bound == pytest.approx(whole.lower_bound, rel=0.01)


def test_a_killed_repair_resumes_to_the_same_optimum(tmp_path, monkeypatch):
    matrix, path = noisy(150), tmp_path / "state"
    np.save(tmp_path / "d.npy", matrix)
    whole = gl.repair(matrix, p=2)
    # The child saves each round and then waits, so that the kill never comes too late.
    program = """if True:
        import sys
        from geomlens.cli import main
        from geomlens.io.output.checkpoint import Checkpoint
        keep = Checkpoint.keep
        def keep_and_wait(self, stage, state, now, **more):
            keep(self, stage, state, now=True, **more)
            print(flush=True)
            sys.stdin.readline()
        Checkpoint.keep = keep_and_wait
        main()
    """
    words = ["repair", tmp_path / "d.npy", "--p", "2", "--checkpoint", path, "-q"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    half = len(whole.history) // 2
    with subprocess.Popen([sys.executable, "-c", program, *words], bufsize=0, **pipes) as child:
        for _ in range(half):
            assert child.stdout.readline()
            child.stdin.write(b"\n")
        child.kill()
    assert child.returncode == -signal.SIGKILL
    searches = count_searches(monkeypatch)
    resumed = gl.repair(tmp_path / "d.npy", p=2, checkpoint=path)
    assert resumed.stopped_by is None
    assert len(searches) <= len(whole.history) - half + 2
    assert resumed.objective_value == pytest.approx(whole.objective_value, rel=1e-6)
    np.testing.assert_allclose(resumed.distances, whole.distances, atol=1e-3)


@pytest.mark.usefixtures("relaxation_alone")
def test_rows_that_outgrow_the_memory_end_the_run_with_a_valid_result(tmp_path, monkeypatch):
    matrix, pairs = noisy(60), scored(90, 500)
    whole, clusters = gl.repair(matrix, p=2), gl.cluster(pairs)
    with monkeypatch.context() as patch:
        looks = []
        patch.setattr(footprint, "fits", lambda size: looks.append(size) or len(looks) < 4)
        with pytest.warns(gl.GeomlensWarning, match="stopped by the memory limit"):
            short = gl.repair(matrix, p=2, checkpoint=tmp_path / "s")
        with pytest.warns(gl.GeomlensWarning, match="memory limit"):
            assert gl.cluster(pairs).lower_bound < clusters.lower_bound
    x = np.asarray(short.distances)
    assert short.stopped_by
    assert (x[:, None, :] <= x[:, :, None] + x[None] + 1e-12).all()
    assert short.lower_bound <= whole.objective_value <= short.objective_value
    assert gl.repair(matrix, p=2, checkpoint=tmp_path / "s").stopped_by is None


def test_a_problem_that_cannot_fit_is_refused(monkeypatch):
    matrix = gl.read(squareform(pdist(np.arange(300.0)[:, None])))
    signed, graph = gl.jaccard_signs(nx.star_graph(300)), gl.read(road_map(5000), weights="length")
    monkeypatch.setattr(limits, "room", lambda: memory.Room(2e6, "the 2 MB that is available"))
    for job in (
        lambda: gl.repair(matrix),
        lambda: gl.solve(gl.WeightedSquares(), graph),
        lambda: gl.learn_metric([(0, n) for n in range(1, 300)], []),
        lambda: gl.cluster(signed),
        lambda: gl.jaccard_signs(nx.star_graph(300)),
    ):
        with pytest.raises(
            gl.InputError, match=r"needs about \d+ MB of memory, more than the 2 MB"
        ):
            job()
