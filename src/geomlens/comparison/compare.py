"""`compare`: which space and dimension to use, measured on the data itself."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.comparison.labels import LEAST_POINTS, apart_from_labels, read_labels
from geomlens.comparison.result import Comparison
from geomlens.comparison.trials import SPECTRAL, Trial, distortion_trials, label_trials
from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.options import option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.distances.neighbors import as_graph, resolve_points
from geomlens.embedding.embed import embed_data, embed_view
from geomlens.embedding.embed_links import embedding_of_links
from geomlens.embedding.fit_distances import Goal
from geomlens.embedding.footprint import refuse_large_embedding
from geomlens.embedding.result import with_input
from geomlens.io import Source, Weights, load
from geomlens.outliers.view import trusted_view
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import SIGNS, read_request

# A row ties if it trails the best by at most the standard error of that gap, or by this little.
_NEGLIGIBLE_GAP = 1e-3
# In standard errors. Among dozens of rows, one would pass two by chance.
_BEYOND_GUESSING = 3


def compare(
    data: Source,
    labels: Any = None,
    dims: Iterable[int] = (2, 4, 8, 16, 32),
    *,
    weights: Weights | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Score flat, spherical and hyperbolic space in each dimension, and embed in the best.

    Without labels, the score is the distortion on pairs that a fit never saw. With labels, it is
    how often a labelled node's nearest labelled neighbors vote for its class. Fits to distances
    and to links then compete, beside spectral coordinates. No fit sees the labels.

    Parameters
    ----------
    data
        A path, or anything that `read` takes.
    labels
        The classes of some nodes: a mapping or Series by name, the path of a table of names and
        classes, the title of a column of the points, or one entry for each name with None
        where it is unknown.
    dims
        The dimensions to try.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the rows so far are returned. Small dimensions come first.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Comparison
        The `table` of scores, and the `best` embedding.
    """
    seed, wanted = whole_seed(seed), _checked(dims)
    rng = np.random.default_rng(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        given, labels = apart_from_labels(load(data, weights=weights), labels)
        resolved = resolve_points(given, run)
        view = trusted_view(resolved, run)
        tried = [dim for dim in wanted if dim < len(view)]
        if len(view) < LEAST_POINTS or not tried:
            least = max(LEAST_POINTS, wanted[0] + 1)
            raise InputError(f"It takes {least:,} connected points to compare these spaces.")
        refuse_large_embedding(view, tried[-1], "distances", run)
        notes = list(view.notes)
        if view.left_out:
            others = counted(len(view.left_out), "other node")
            notes.append(f"The scores are those of the largest component, without {others}.")
        known = graph = guesses = None
        if labels is None:
            guesses, trials = distortion_trials(view, tried, rng, run)
            guess, count = float(guesses.mean()), len(SIGNS)
        else:
            known, label_notes = read_labels(labels, given, view.names, rng)
            notes += label_notes
            graph = as_graph(resolved, run)
            trials = label_trials(view, graph, known, tried, rng, run)
            guess, count = known.guess, 2 * len(SIGNS) + 1
        with run.share_of_time(0.7):
            done = _in_time(trials, count * len(tried), run)
        is_whole = not run.stopped_by
        if run.stopped_by:
            notes.append(
                warned(f"Rows are missing, since {STOP_WORDS[run.stopped_by]} ended the fits.")
            )
        table = _table(done, guess, guesses)
        best = None
        for trial in (done[at] for at in np.flatnonzero(table["chosen"])):
            goal = Goal(read_request(trial.space, None))
            if trial.fit and graph:
                best = embedding_of_links(graph, None, trial.fit, rng, run)
            elif view.left_out:
                best = embed_data(resolved, goal, seed, run)
            else:
                best = embed_view(view, goal, seed, run)
    return Comparison(
        names=given.names,
        notes=tuple(notes),
        stopped_by=run.stopped_by,
        table=table,
        best=best and with_input(replace(best, stopped_by=run.stopped_by), given),
        score="accuracy" if known else "distortion",
        voters=known and known.voters,
        guess=guess,
        measured_against=view.basis,
        _is_whole=is_whole,
    )


def _checked(dims: Iterable[int]) -> list[int]:
    if not isinstance(dims, Iterable) or not (listed := list(dims)):
        raise InputError(f"{option('dims')} must list one or more dimensions.")
    return sorted({whole_number("dims", dim, least=1) for dim in listed})


def _in_time(trials: Iterator[Trial], count: int, run: Run) -> list[Trial]:
    """A fit that was cut short would lose unfairly, so it counts only if it is the first."""
    done: list[Trial] = []
    with run.task("Comparing spaces") as update:
        for trial in trials:
            if run.expired:
                return done or [trial]
            done.append(trial)
            update(len(done) / count)
    return done


def _table(trials: list[Trial], guess: float, guesses: Floats | None) -> pd.DataFrame:
    """The scores are distortions if each node has that of its `guesses`, and else accuracies."""
    by_node = np.array([trial.by_node for trial in trials])
    # A pair's error counts for both of its nodes, so that those are half as many samples.
    samples = by_node.shape[1] / (1 if guesses is None else 2)
    table = pd.DataFrame([trial[:3] for trial in trials], columns=Trial._fields[:3])
    table["score"] = by_node.mean(axis=1)
    table["standard_error"] = by_node.std(axis=1) / math.sqrt(samples)
    losses = 1 - by_node if guesses is None else by_node
    own = np.flatnonzero(table["space"] != SPECTRAL)
    leader = own[losses[own].mean(axis=1).argmin()]
    gaps = losses - losses[leader]
    allowed = np.maximum(gaps.std(axis=1) / math.sqrt(samples), _NEGLIGIBLE_GAP)
    table["ties"] = gaps.mean(axis=1) <= allowed

    def rank(row: int) -> tuple[int, int]:
        # Flat space comes first, and so wins where the gap is negligible.
        return trials[row].dimension, round(gaps[row].mean() / _NEGLIGIBLE_GAP)

    chosen = min((int(row) for row in own if table["ties"][row]), key=rank)
    table["chosen"] = np.arange(len(trials)) == chosen
    if guesses is None:
        chance = math.sqrt(guess * (1 - guess) / samples)
        table["chosen"] &= table["score"].max() > guess + _BEYOND_GUESSING * chance
    else:
        # On noise the fits do worse than this guess, so it is enough that it does not tie.
        gains = guesses - losses[leader]
        table["chosen"] &= gains.mean() > gains.std() / math.sqrt(samples)
    return table
