"""`predict_links`: the edges that a graph most likely lacks."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency, name_index
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.options import option, reading_option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.embedding.embed_links import length_notes, link_spaces
from geomlens.embedding.likelihood.fit import LinkFit, fit_links
from geomlens.embedding.likelihood.held_out import trial_bytes
from geomlens.embedding.likelihood.non_edges import pair_keys
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.embedding.pairs import NamedPairs, read_pairs
from geomlens.io import Source, Weights, load
from geomlens.links.blend import GEOMETRY, Blend, Clues
from geomlens.links.result import LinkPrediction
from geomlens.links.search import likeliest, likeliest_bytes
from geomlens.links.trial import Trial, run_trial, trial_notes
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.spaces import Space, read_request, space_name

_PAIRS_PER_TASK = 2**17


def predict_links(
    graph: Source,
    pairs: Any = None,
    top: int = 100,
    space: str = "auto",
    *,
    weights: Weights | None = None,
    dim: int | str | None = None,
    blend: bool = True,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> LinkPrediction:
    """Find the edges that a graph most likely lacks, or give the probability of chosen pairs.

    A tenth of the edges are hidden, and the rest are embedded in each space, under the model that
    the chance of an edge falls with distance. The space that ranks the hidden edges best is blended
    with two baselines, by a logistic regression on those edges, and fitted again to all edges.

    Parameters
    ----------
    graph
        A path, or anything that `read` takes as a graph. Directions and edge values are not used.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    pairs
        Pairs of names to score: a list, an array or a table of two columns, or the path of one.
    top
        Without `pairs`, how many of the likeliest missing edges to list.
    space
        "auto" compares flat, spherical and hyperbolic space. Or one of E, S and H, a space such as
        "H2", or a product such as "H2xS2".
    dim
        The dimension, where `space` names none. By default 2 and 16 are compared.
    blend
        If False, the probabilities rest on the distances alone.
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the best result so far is returned, with a note.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    LinkPrediction
        The `links` with their probabilities, and the `held_out` figures of each method.

    References
    ----------
    Krioukov et al., "Hyperbolic geometry of complex networks", 2010.
    Zhou, Lü and Zhang, "Predicting missing links via local information", 2009.

    Examples
    --------
    >>> ring = [(node, (node + step) % 40) for node in range(40) for step in (1, 2, 3)]
    >>> predict_links(ring[1:], top=1).links[["source", "target"]].values.tolist()
    [[0, 1]]
    """
    spaces = link_spaces(read_request(space, "auto" if dim is None and _is_search(space) else dim))
    top = whole_number("top", top, least=1)
    trial_rng, fit_rng = np.random.default_rng(whole_seed(seed)).spawn(2)
    if not isinstance(blend, bool | np.bool_):
        raise InputError(f"{option('blend')} must be True or False, not {blend!r}.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = _read_graph(graph, weights)
        asked = None if pairs is None else _read_pairs(pairs, data)
        top = min(top, len(data) * (len(data) - 1) // 2 - len(data.sources))
        _refuse_large(data, spaces, top, asked, run)
        with run.share_of_time(0.7):
            trial = run_trial(data, spaces, trial_rng, run, blended=bool(blend))
            tried_in_full = run.stopped_by is None
        with run.share_of_time(0.7):
            fit = _refit(data, trial, fit_rng, run) if tried_in_full else trial.fit
        clues = Clues(data, fit if GEOMETRY in trial.blend.uses else None)
        among_others, among_edges = _drifts(trial, clues)
        leveled = trial.blend.shifted(among_others)
        notes = [*data.notes, *length_notes(data)]
        if asked is None:
            found, exhaustive = likeliest(clues, leveled, top, fit_rng, run)
            names, logits = name_index(data.names), found.logits
            links = pd.DataFrame({"source": names[found.first], "target": names[found.second]})
            if not exhaustive:
                notes.append(
                    "The search scored the pairs that share a neighbor, lie near each other or "
                    "have a hub, and not all pairs."
                )
        else:
            links, logits = asked.frame(), _score(asked, clues, leveled, run)
            edges = pair_keys(data.sources, data.targets, len(data))
            if (known := np.isin(pair_keys(asked.first, asked.second, len(data)), edges)).any():
                logits[known] += among_edges - among_others
                notes.append(
                    f"The pairs include {counted(int(known.sum()), 'edge')} of the graph. The fit "
                    "has seen those, so their probabilities are no test of it."
                )
        stopped_by = run.stopped_by
    best = trial.rankings[name := space_name(trial.space)]
    notes += trial_notes(trial)
    if isolated := int((np.diff(adjacency(data).starts) == 0).sum()):
        notes.append(
            "Nothing but the density of the graph is known for the "
            f"{counted(isolated, 'node')} without an edge."
        )
    if stopped_by:
        words = f"The work was cut short by {STOP_WORDS[stopped_by]}"
        unfair = "" if tried_in_full else ", before every space had its full fit"
        notes.append(warned(f"{words}{unfair}: a longer run may predict better."))
    others = [each for each in map(space_name, spaces) if each != name]
    return LinkPrediction(
        names=data.names,
        notes=tuple(notes),
        stopped_by=stopped_by,
        links=links.assign(probability=expit(logits)),
        held_out=trial.table(),
        space=name,
        ties=tuple(
            each for each in others if not (tried_in_full and best.beats(trial.rankings[each]))
        ),
        beats_baselines=trial.beats_baselines,
        adds_to_degrees=trial.adds_to_degrees,
        beats_chance=trial.rankings[trial.method].beats_chance(),
        uses=trial.blend.uses,
        hidden_edges=len(best.placements),
        _method=trial.method,
        _compared=tried_in_full,
        _searched=asked is None,
        _graph=data,
        _fit=fit,
    )


def _is_search(space: object) -> bool:
    return isinstance(space, str) and not any(map(str.isdigit, space))


def _read_graph(source: Source, weights: Weights | None) -> Graph:
    data = load(source, weights=weights, purpose="links")
    if not isinstance(data, Graph):
        raise InputError(
            f"Links are predicted in a graph, and the input is {data}. If it is an edge list or an "
            f"adjacency matrix, give {reading_option('kind', 'graph')}."
        )
    if not len(data.sources):
        raise InputError("The graph has no edges to learn from.")
    if len(data.sources) == len(data) * (len(data) - 1) // 2:
        raise InputError("Every pair is an edge already. List only the pairs that are linked.")
    return data


def _read_pairs(pairs: Any, graph: Graph) -> NamedPairs:
    asked = read_pairs(pairs, graph.names)
    if (loops := asked.first == asked.second).any():
        name = graph.names[asked.first[loops.argmax()]]
        raise InputError(f"{option('pairs')} joins {name} to itself. Leave that pair out.")
    return asked


def _refuse_large(
    graph: Graph, spaces: list[Space], top: int, asked: NamedPairs | None, run: Run
) -> None:
    def size(threads: int) -> float:
        listed = top if asked is None else len(asked.first)
        scoring = likeliest_bytes(len(graph), top if asked is None else 0, threads) + 80 * listed
        return trial_bytes(graph, spaces, threads) + scoring

    refuse_unfit_on_threads(size, run.threads, f"Predicting links in {graph}")


def _refit(graph: Graph, trial: Trial, rng: np.random.Generator, run: Run) -> LinkFit:
    """The fit to all edges, or the trial's if time runs out, since the blend suits a whole fit."""
    with run.task(f"Embedding in {space_name(trial.space)}") as update:
        start = start_vectors(graph, trial.fold.start.shape[1], rng, run)
        fit = fit_links(graph, trial.space, start, rng, run, update)
    return trial.fit if run.stopped_by else fit


def _drifts(trial: Trial, clues: Clues) -> tuple[float, float]:
    """What to add to the logits of non-edges and of edges, now that the hidden edges are back.

    Those raise every score, though the graph is as dense as before, and most of all their own.
    """
    fold, drift = trial.fold, trial.blend.drift
    both = trial.evidence, clues.on(fold.first, fold.second)
    return drift(*both, fold.weights * ~fold.hidden), drift(*both, fold.weights * fold.hidden)


def _score(asked: NamedPairs, clues: Clues, blend: Blend, run: Run) -> Floats:
    def logits(part: slice) -> Floats:
        return blend.logits(clues.on(asked.first[part], asked.second[part]))

    parts = run.each("Scoring the pairs", logits, blocks(len(asked.first), _PAIRS_PER_TASK))
    return np.concatenate([np.empty(0), *parts])
