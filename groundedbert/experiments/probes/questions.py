"""The four probes. Anything that a probe fits or chooses uses half of the items, and is scored on the others."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import silhouette_samples
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from groundedbert.data.datasets.lexical import SensePair
from groundedbert.errors import DataError
from groundedbert.experiments.probes.findings import Finding, Items, measure
from groundedbert.experiments.probes.representations import PLAIN, Representer, Vectors, Views

_FEWEST = 20
_AXES = 10
_ANCHORS = 500
_WORDS_TO_SWAP = 5
_FIT, _SCORED = slice(0, None, 2), slice(1, None, 2)


def concreteness(representer: Representer, ratings: Mapping[str, float], most: int) -> Iterator[Finding]:
    """Do concrete words move more than abstract ones, and does the space come to order words by concreteness?"""
    words = _sample(sorted(ratings), most, "rated words")
    views, rated = representer.views(words), np.array([ratings[word] for word in words])

    def regression(vectors: Vectors) -> Items:
        return RidgeCV(np.logspace(0, 4, 5)).fit(vectors[_FIT], rated[_FIT]).predict(vectors[_SCORED])

    yield _best_axis("Concreteness: best principal axis, r", views, rated)
    yield measure("Concreteness: linear probe, r", _each(views, regression), rated[_SCORED], _correlation)
    moved = {name: _movement(views[PLAIN], vectors) for name, vectors in views.items() if name != PLAIN}
    if all(distances.std() > 0 for distances in moved.values()):
        yield measure("Concrete words move further, r", moved, rated, _correlation)


def homonyms(representer: Representer, pairs: Sequence[SensePair], most: int) -> Iterator[Finding]:
    """Is a word more like itself where it has the same sense?"""
    chosen = _sample(pairs, most, "WiC pairs")
    texts, starts = ([side for pair in chosen for side in getattr(pair, name)] for name in ("sentences", "starts"))
    cosines = _each(
        representer.views(texts, starts), lambda each: (normalize(each[::2]) * normalize(each[1::2])).sum(1)
    )
    yield measure("Homonyms: WiC, AUC of the cosine", cosines, np.array([pair.is_same for pair in chosen]), _auc)


def categories(
    representer: Representer, category_of: Mapping[str, str], ratings: Mapping[str, float], most: int
) -> Iterator[Finding]:
    """Do a category's words lie together? VG-BERT's paper also measures concreteness on these words."""
    words = _sample(sorted(category_of), most, "words with one category")
    views, labels = representer.views(words), np.array([category_of[word] for word in words])

    def neighbour_agrees(vectors: Vectors) -> Items:
        nearest = NearestNeighbors(n_neighbors=1, metric="cosine").fit(vectors).kneighbors(return_distance=False)
        return np.asarray(labels[nearest[:, 0]] == labels)

    if len(rated := [index for index, word in enumerate(words) if word in ratings]) >= _FEWEST:
        values = np.array([ratings[words[index]] for index in rated])
        yield _best_axis("Concreteness of SemCat's words: best axis, r", _each(views, lambda each: each[rated]), values)
    yield measure(
        "Categories: silhouette", _each(views, lambda each: silhouette_samples(each, labels, metric="cosine"))
    )
    yield measure("Categories: nearest word is of the same", _each(views, neighbour_agrees))


def word_order(representer: Representer, sentences: Sequence[str], most: int) -> Iterator[Finding]:
    """Can a linear probe tell that two neighbouring words were swapped? Bigram shift: Conneau et al. (2018)."""
    usable = sorted({sentence for sentence in sentences if len(set(sentence.split()[1:-1])) >= _WORDS_TO_SWAP - 2})
    chosen, chance = _sample(usable, most, f"sentences of {_WORDS_TO_SWAP} words or more"), random.Random(0)
    is_swapped = np.arange(len(chosen)) % 4 < 2
    texts = [swapped(text, chance) if swap else text for text, swap in zip(chosen, is_swapped, strict=True)]

    def is_right(vectors: Vectors) -> Items:
        probe = LogisticRegression(C=0.01, max_iter=1000).fit(vectors[_FIT], is_swapped[_FIT])
        return np.asarray(probe.predict(vectors[_SCORED]) == is_swapped[_SCORED])

    yield measure("Syntax: swapped words, accuracy", _each(representer.views(texts), is_right))


def swapped(sentence: str, chance: random.Random) -> str:
    """Swaps two neighbouring words, but never the first or last: a misplaced capital or stop would be too easy."""
    words = sentence.split()
    at = chance.choice([at for at in range(1, len(words) - 2) if words[at] != words[at + 1]])
    words[at], words[at + 1] = words[at + 1], words[at]
    return " ".join(words)


def _best_axis(title: str, views: Views, ratings: Items) -> Finding:
    def along_best(vectors: Vectors) -> Items:
        axes = PCA(min(_AXES, vectors.shape[1]), random_state=0).fit(vectors[_FIT]).transform(vectors).T
        best = max([*axes, *-axes], key=lambda axis: _correlation(ratings[_FIT], axis[_FIT]))
        return np.asarray(best[_SCORED])

    return measure(title, _each(views, along_best), ratings[_SCORED], _correlation)


def _movement(before: Vectors, after: Vectors) -> Items:
    """How far each word moved. The spaces share no axes, so a word's place is its cosines with some fixed words."""
    places = [normalize(vectors) @ normalize(vectors[:_ANCHORS]).T for vectors in (before, after)]
    for cosines in places:
        np.fill_diagonal(cosines, 0)
    return np.asarray(np.linalg.norm(normalize(places[0]) - normalize(places[1]), axis=1))


def _correlation(truth: Items, values: Items) -> float:
    return float(np.corrcoef(truth, values)[0, 1])


def _auc(truth: Items, values: Items) -> float:
    """The area under the ROC curve, from ranks. Over 1,000 resamples, that is far faster than scikit-learn's."""
    positives = truth.sum()
    return float((rankdata(values)[truth].mean() - (positives + 1) / 2) / (len(truth) - positives))


def _each(views: Views, outcome: Callable[[Vectors], Items]) -> dict[str, Items]:
    return {name: outcome(vectors) for name, vectors in views.items()}


def _sample(items: Sequence[Any], most: int, what: str) -> list[Any]:
    if min(len(items), most) < _FEWEST:
        raise DataError(f"A probe needs at least {_FEWEST} {what}, and there are {min(len(items), most)}.")
    return random.Random(0).sample(items, min(len(items), most))
