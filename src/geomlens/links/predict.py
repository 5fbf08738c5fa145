"""`predict_links`: the edges that a graph most likely lacks."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, Names, adjacency, name_index
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.names import places_of
from geomlens.core.options import option, reading_option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.embedding.embed_links import link_spaces
from geomlens.embedding.likelihood.held_out import PARTS, non_edge_count, trial_bytes
from geomlens.io import Source, Weights, load
from geomlens.io.interpret.two_sets import LEFT, RIGHT, qualified
from geomlens.io.links import Network, network_of
from geomlens.io.named_pairs import NamedPairs, pair_labels, read_pairs
from geomlens.links.evidence import PAIRS_PER_BATCH, score_count
from geomlens.links.examples import LEAST_HARD, learning_folds
from geomlens.links.hits import expected_hits
from geomlens.links.hurry import affordable_part, least_seconds, refuse_without_time
from geomlens.links.result import LinkPrediction
from geomlens.links.scoring import Scorer, candidate_count, likeliest, logits_of_links, make_scorer
from geomlens.links.trial import Trial, run_trial, trial_notes
from geomlens.paths.graphs import chosen
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import Space, read_request, space_name


def predict_links(
    graph: Source,
    pairs: Any = None,
    top: int = 100,
    space: str = "auto",
    *,
    weights: Weights | None = None,
    directed: bool | None = None,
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
    with scores from paths, similar neighbors and singular vectors, by a logistic regression and
    boosted trees on those edges. Where the nodes are two sets, only pairs across them count.

    Parameters
    ----------
    graph
        A path, or anything that `read` takes as a graph.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    pairs
        Pairs of names to score: a list, an array or a table of two columns, or the path of one.
    top
        Without `pairs`, how many of the likeliest missing edges to list.
    space
        "auto" compares flat, spherical and hyperbolic space. Or one of E, S and H, a space such as
        "H2", or a product such as "H2xS2".
    directed
        Whether a link from a to b differs from one from b to a. By default the input says so, and
        a plain list that has only some of its pairs both ways is asked about.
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
        The `links` with their probabilities, how many of them to expect to be real, and the
        `held_out` figures of each method.

    References
    ----------
    Krioukov et al., "Hyperbolic geometry of complex networks", 2010.
    Zhou, Lü and Zhang, "Predicting missing links via local information", 2009.
    Kovács et al., "Network-based prediction of protein interactions", 2019.
    Steck, "Embarrassingly shallow autoencoders for sparse data", 2019.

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
        network = _read_network(graph, weights, directed)
        asked = None if pairs is None else _read_pairs(pairs, network)
        notes = [*network.graph.notes]
        left_out: Names = ()
        if asked is None:
            whole = network
            with run.share_of_time(0.5):
                network, kept = affordable_part(whole, run)
            if left_out := chosen(whole.names, ~kept):
                notes.append(
                    warned(
                        f"There was time for only {len(network.names):,} well-linked nodes of the "
                        f"{len(whole.names):,}. The links and the figures are those of that part."
                    )
                )
        else:
            refuse_without_time(network, run)
        top = min(top, network.possible_links() - len(network.graph.sources))
        _refuse_large(
            network, spaces, candidate_count(top) if asked is None else len(asked.first), run
        )
        with run.share_of_time(0.75, spare=least_seconds(network) / 2):
            trial = run_trial(network, spaces, trial_rng, run, blended=bool(blend))
        scorer, hits = make_scorer(network, trial, fit_rng, run), None
        if asked is None:
            (first, second, logits), exhaustive = likeliest(scorer, top, fit_rng, run)
            names = name_index(network.names)
            links = pd.DataFrame({"source": names[first], "target": names[network.nodes(second)]})
            hits = expected_hits(trial.folds, trial.scores, len(links))
            if not exhaustive:
                notes.append(
                    "The search scored the pairs that lie nearest each other or are joined best by "
                    "short paths, and not all pairs."
                )
        else:
            links, logits = asked.frame(), _score(asked, scorer, trial, notes, fit_rng, run)
        stopped_by = run.stopped_by
    best = trial.rankings[name := space_name(trial.space)]
    notes += trial_notes(trial)
    degrees = np.diff(adjacency(network.graph).starts).reshape(-1, len(network.names))
    if isolated := int((~degrees.any(axis=0)).sum()):
        notes.append(
            "Nothing but the density of the graph is known for the "
            f"{counted(isolated, 'node')} without an edge."
        )
    if stopped_by:
        words = f"The work was cut short by {STOP_WORDS[stopped_by]}"
        unfair = "" if trial.compared else ", before every space had its full fit"
        notes.append(warned(f"{words}{unfair}: a longer run may predict better."))
    others = [each for each in map(space_name, spaces) if each != name]
    return LinkPrediction(
        names=network.names,
        left_out=left_out,
        notes=tuple(notes),
        stopped_by=stopped_by,
        links=links.assign(probability=expit(logits)),
        expected_hits=hits and hits.expected,
        expected_hits_range=hits and (hits.least, hits.most),
        directed=network.directed,
        two_mode=network.second_set is not None,
        held_out=trial.table,
        space=name,
        ties=tuple(
            each for each in others if not (trial.compared and best.beats(trial.rankings[each]))
        ),
        beats_baselines=trial.beats_baselines,
        adds_to_degrees=trial.adds_to_degrees,
        adds_to_baselines=trial.adds_to_baselines,
        beats_chance=trial.beats_chance,
        uses=trial.uses,
        hidden_edges=len(best.placements),
        _method=trial.method,
        _compared=trial.compared,
        _searched=asked is None,
        _graph=network.graph,
        _right=network.right,
        _fit=scorer.clues.fit,
    )


def _is_search(space: object) -> bool:
    return isinstance(space, str) and not any(map(str.isdigit, space))


def _read_network(source: Source, weights: Weights | None, directed: bool | None) -> Network:
    data = load(source, weights=weights, purpose="links")
    if not isinstance(data, Graph):
        raise InputError(
            f"Links are predicted in a graph, and the input is {data}. If it is an edge list or an "
            f"adjacency matrix, give {reading_option('kind', 'graph')}."
        )
    if not len(data.sources):
        raise InputError("The graph has no edges to learn from.")
    network = network_of(data, directed)
    if len(network.graph.sources) == network.possible_links():
        across = "" if network.second_set is None else " across the two sets"
        raise InputError(
            f"Every pair{across} is an edge already. List only the pairs that are linked."
        )
    return network


def _read_pairs(pairs: Any, network: Network) -> NamedPairs:
    labels = named = pair_labels(pairs)
    if network.second_set is not None and len(labels):
        # The pairs may be written as the rows were, before `read` told the two sets apart.
        plain, marked = places_of([labels[0, 0], qualified(LEFT, labels[0, 0])], network.names)
        if plain < 0 <= marked:
            named = np.frompyfunc(qualified, 2, 1)(np.array([LEFT, RIGHT], object), labels)
    asked = read_pairs(named, network.names)._replace(labels=labels)
    if (loops := asked.first == asked.second).any():
        name = network.names[asked.first[loops.argmax()]]
        raise InputError(f"{option('pairs')} joins {name} to itself. Leave that pair out.")
    return asked


def _refuse_large(network: Network, spaces: list[Space], scored: int, run: Run) -> None:
    graph, folds = network.graph, learning_folds(network)
    hidden, possible = len(graph.sources) // PARTS, network.possible_links()
    examples = folds * min(non_edge_count(hidden) + 3 * max(hidden, LEAST_HARD), possible)
    scored = min(scored, possible)
    # Scores are held twice while they are joined, and once more as they are standardized.
    tables = 10 * score_count(network) * max(examples, min(scored, PAIRS_PER_BATCH))

    def size(threads: int) -> float:
        vectors = 2500 * len(network.names) * min(threads, folds)
        return trial_bytes(graph, spaces, folds, threads) + vectors + tables + 100 * scored

    refuse_unfit_on_threads(size, run.threads, f"Predicting links in {graph}")


def _score(
    asked: NamedPairs,
    scorer: Scorer,
    trial: Trial,
    notes: list[str],
    rng: np.random.Generator,
    run: Run,
) -> Floats:
    network = scorer.clues.network
    first, second = network.oriented(asked.first, asked.second + network.offset)
    possible, known = network.allows(first, second), network.has(first, second)
    logits, free = np.full(len(first), -np.inf), possible & ~known
    logits[free] = scorer.logits(first[free], second[free], run)
    if known.any():
        logits[known] = logits_of_links(network, trial, first[known], second[known], rng, run)
        notes.append(
            f"The pairs include {counted(int(known.sum()), 'edge')} of the graph. Each was hidden "
            "while it was scored."
        )
    if impossible := int((~possible).sum()):
        notes.append(f"The probability is 0 for the {counted(impossible, 'pair')} within one set.")
    return logits
