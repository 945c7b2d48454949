"""How good the answers are, through the running API."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.error import HTTPError

import numpy as np

from benchmarks.client import Client, body_of, route_of
from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.classification import score
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.builtin import COLA
from groundedbert.tasks.task import Task, Texts

_RETYPED = 1043
_UNRELATED_PAIRS = 1000
_EXPLAINED = 300
# Blanking is what the explanation itself does, so the other two are the independent checks.
_ALTERATIONS = {"Blanking": "_", "Deleting": "", "Replacing": "thing"}
# Errors that leave no doubt which word is at fault.
_PLANTED = {"is": "are", "was": "were", "has": "have", "are": "is", "were": "was", "does": "do", "he": "him"}
_PLANTED |= {
    "she": "her",
    "they": "them",
    "we": "us",
    "him": "he",
    "them": "they",
    "me": "I",
    "an": "a",
    "been": "being",
}


def measure_quality(
    client: Client, task: Task, examples: Sequence[Example], count: int | None, exact: Predictor | None
) -> Iterator[str]:
    """The scores are on all examples, and the rest on up to `count`.

    With `exact`, a predictor in float32, it also compares verdicts with that and measures the explanations.
    """
    inputs, chance = [example.texts for example in examples], random.Random(0)
    served = client.probabilities(task, inputs)
    yield f"- Scores: {score(task, served, [example.label for example in examples])}"
    some = chance.sample(range(len(inputs)), min(len(inputs), count or _RETYPED))
    for name, retype in {"no first capital or full stop": _casual, "all lower case": str.lower}.items():
        typed = [_label(client, task, tuple(map(retype, inputs[index]))) for index in some]
        same = np.array(typed) == np.array(task.label_names)[served[some].argmax(axis=1)]
        yield f"- Verdicts unchanged with {name}: {same.mean():.1%} of {len(some)}"
    if task.unrelated_label:
        drawn = (chance.sample(inputs, 2) for _ in range(count or _UNRELATED_PAIRS))
        verdicts = client.probabilities(task, [(first[0], second[1]) for first, second in drawn]).argmax(axis=1)
        share = np.mean(verdicts == task.label_names.index(task.unrelated_label))
        yield f"- Unrelated pairs called {task.unrelated_label}: {share:.1%} of {len(verdicts)}"
    if exact is None:
        return
    reference = exact.logits(exact.encode_many(inputs)).argmax(axis=1)
    yield f"- Verdicts equal to float32 torch: {np.mean(served.argmax(axis=1) == reference):.2%}"
    alone = np.concatenate([client.probabilities(task, [inputs[index]]) for index in some[:300]])
    yield f"- Largest change in a probability between a batch and alone: {np.abs(alone - served[some[:300]]).max():.1g}"
    yield from _faithfulness(client, task, [inputs[index] for index in some[:_EXPLAINED]], chance)
    if task == COLA:
        yield _planted_errors(client, [example.texts[0] for example in examples if example.label == 0], chance)


def _casual(text: str) -> str:
    return text[0].lower() + text[1:].rstrip().removesuffix(".") if len(text) > 2 else text


def _label(client: Client, task: Task, texts: Texts) -> str:
    try:
        return client.post(route_of(task), body_of(task, texts))["label"]
    except HTTPError:
        return "refused"


def _explained(client: Client, task: Task, texts: Texts) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The answer, and its words from the most influential down."""
    answer = client.post(route_of(task), body_of(task, texts) | {"explain": True})
    return answer, sorted(answer["explanation"]["words"], key=lambda word: -word["influence"])


def _faithfulness(client: Client, task: Task, inputs: Sequence[Texts], chance: random.Random) -> Iterator[str]:
    """How far the verdict's probability moves when the top two words are altered, against two at random."""
    moves: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for texts in inputs:
        answer, words = _explained(client, task, texts)
        if len(words) < 5 or min(len(text.split()) for text in texts) < 4:
            continue
        label, choices = answer["label"], (words[:2], chance.sample(words, 2))
        for how, stand_in in _ALTERATIONS.items():
            altered = [_alter(task, texts, chosen, stand_in) for chosen in choices]
            after = client.probabilities(task, altered)[:, task.label_names.index(label)]
            for group in ("all", label):
                moves[how, group].append(np.abs(after - answer["probabilities"][label]).tolist())
    for (how, group), pairs in sorted(moves.items()):
        top, other = np.mean(pairs, axis=0)
        yield f"- {how}, {len(pairs)} verdicts ({group}): top words {top:.3f}, random {other:.3f}, {top / other:.1f}×"


def _alter(task: Task, texts: Texts, words: Sequence[dict[str, Any]], stand_in: str) -> Texts:
    body = body_of(task, texts)
    for word in sorted(words, key=lambda word: -word["start"]):
        text = body[word["field"]]
        body[word["field"]] = text[: word["start"]] + stand_in + text[word["end"] :]
    return tuple(body.values())


def _planted_errors(client: Client, sentences: Sequence[str], chance: random.Random) -> str:
    found = []
    for sentence in sentences:
        if places := [match for match in re.finditer(r"[\w']+", sentence) if match[0].lower() in _PLANTED]:
            place = chance.choice(places)
            faulty = sentence[: place.start()] + _PLANTED[place[0].lower()] + sentence[place.end() :]
            answer, words = _explained(client, COLA, (faulty,))
            found.append((answer["label"] == "unacceptable", place.start() in [word["start"] for word in words[:2]]))
    caught, located = np.mean(found, axis=0)
    return f"- Of {len(found)} planted errors, {caught:.0%} are caught, and {located:.0%} are among the top two words"
