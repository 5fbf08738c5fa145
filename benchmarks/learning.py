"""Metric learning. Usage: python benchmarks/learning.py [PART ...]

The peer needs an environment of its own: see docs/methods/benchmarks.md.
"""

import warnings
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

import geomlens as gl
from measure import run_parts, timed

DATA = {
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}


def accuracy(points, classes, train, test):
    return (
        KNeighborsClassifier(5)
        .fit(points[train], classes[train])
        .score(points[test], classes[test])
    )


def draw_pairs(classes, rng):
    """As many pairs of each kind as metric-learn draws by default."""
    count = 20 * len(set(classes)) ** 2
    pairs = np.transpose(np.triu_indices(len(classes), 1))
    alike = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    return rng.choice(pairs[alike], count, replace=False), rng.choice(
        pairs[~alike], count, replace=False
    )


def itml():
    """Held-out 5-nearest-neighbor accuracy, and seconds per fit, with each tool's defaults."""
    from metric_learn import ITML

    warnings.simplefilter("ignore", FutureWarning)
    gl.learn_mahalanobis(datasets.load_iris().data, classes=datasets.load_iris().target)
    for name, load in DATA.items():
        points, classes = load(return_X_y=True)
        scaled, rng, scores = minmax_scale(points), np.random.default_rng(0), {}
        folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(points, classes))
        # The peer takes minutes for each fold of the digits.
        for train, test in folds[: 1 if name == "digits" else 5]:
            similar, dissimilar = draw_pairs(classes[train], rng)
            pairs, marks = np.vstack([similar, dissimilar]), np.repeat([1, -1], len(similar))
            ours = partial(gl.learn_mahalanobis, points[train])
            for title, fit, inputs in (
                ("geomlens, pairs", partial(ours, similar=similar, dissimilar=dissimilar), points),
                ("geomlens, classes", partial(ours, classes=classes[train]), points),
                ("metric-learn", partial(ITML().fit, points[train][pairs], marks), points),
                ("metric-learn, scaled", partial(ITML().fit, scaled[train][pairs], marks), scaled),
            ):
                seconds, model = timed(fit)
                score = accuracy(model.transform(inputs), classes, train, test)
                scores.setdefault(title, []).append((score, seconds))
        for title, runs in scores.items():
            score, seconds = np.mean(runs, axis=0)
            print(f"{name}, {title}: {score:.1%} in {seconds:.4f} s", flush=True)


def pull():
    """How well held-out pairs are ranked (area under the ROC curve), for each pull."""
    pulls = (0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 3)
    print("prior, share of pairs marked, share of marks wrong |", *pulls)
    table = []
    for with_prior, share, wrong in (
        (p, s, w) for p in (0, 1) for s in (0.03, 0.15) for w in (0, 0.1)
    ):
        rng, scores = np.random.default_rng(0), []
        for load in DATA.values():
            points, classes = load(return_X_y=True)
            chosen = rng.choice(len(points), 120, replace=False)
            prior = squareform(pdist(points[chosen])) if with_prior else 1 - np.eye(120)
            pairs = np.transpose(np.triu_indices(120, 1))
            alike = pdist(classes[chosen, None]) == 0
            seen, marked = rng.random(len(pairs)) < share, alike ^ (rng.random(len(pairs)) < wrong)
            learn = partial(gl.learn_metric, pairs[seen & marked], pairs[seen & ~marked])
            fits = [learn(prior=gl.read(prior, kind="distances"), pull=pull) for pull in pulls]
            learned = [squareform(fit.distances.matrix)[~seen] for fit in fits]
            scores.append([roc_auc_score(~alike[~seen], lengths) for lengths in learned])
        table.append(np.mean(scores, axis=0))
        print("data" if with_prior else "none", share, wrong, "|", *table[-1].round(3), flush=True)
    for title, rows in (("without", table[:4]), ("with", table[4:])):
        print(f"mean {title} a prior |", *np.mean(rows, axis=0).round(3))


if __name__ == "__main__":
    run_parts(itml, pull)
