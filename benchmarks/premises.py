"""Entailment and zero-shot classification on premises of several sentences, through the running API."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.client import Client
from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.squad import Question
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.task import Texts
from groundedbert.text.paragraphs import split_sentences

_UNRELATED_SENTENCES = 3
_SIZES = range(2, 21)
# A premise and its hypothesis then fit 512 tokens, or very nearly always.
_MOST_CHARACTERS = 1700
_CANDIDATE_LABELS = 5
_ENTAILMENT = MNLI.label_names.index("entailment")


def among(premise: str, others: Sequence[str], chance: random.Random) -> str:
    """A paragraph that has `premise` at a random place among `others`."""
    place = chance.randint(0, len(others))
    sentences = (text.strip() for text in (*others[:place], premise, *others[place:]))
    return " ".join(text if text.endswith(tuple(".?!\"')")) else f"{text}." for text in sentences)


def measure_premises(
    client: Client, examples: Sequence[Example], questions: Sequence[Question], count: int | None
) -> Iterator[str]:
    """`questions` supply real paragraphs and their articles' titles. `count` limits each check's inputs."""
    chance, premises = random.Random(0), [example.texts[0] for example in examples]
    some = chance.sample(examples, min(len(examples), count or len(examples)))
    plain = [example.texts for example in some]
    surrounded: list[Texts] = [
        (among(premise, chance.sample(premises, _UNRELATED_SENTENCES), chance), hypothesis)
        for premise, hypothesis in plain
    ]
    for name, inputs in {"as they are": plain, "among three unrelated premises": surrounded}.items():
        right = _verdicts(client, inputs) == [example.label for example in some]
        yield f"- Accuracy on premises {name}: {right.mean():.1%} of {len(some)}"

    articles: dict[str, list[str]] = defaultdict(list)
    for title, paragraph in dict.fromkeys((question.article, question.context) for question in questions):
        articles[title.replace("_", " ")].append(paragraph)
    count = min(count or 1000, 1000)
    yield from _copies(client, [_sentences(" ".join(each)) for each in articles.values()], count // 2, chance)
    if len(articles) >= _CANDIDATE_LABELS:
        yield from _zero_shot(client, articles, count // 5, chance)


def _copies(client: Client, articles: Sequence[list[str]], count: int, chance: random.Random) -> Iterator[str]:
    """A sentence of the same article that the premise lacks shows that the model does not entail everything."""
    copied, left_out = [], []
    for article in chance.choices([each for each in articles if len(each) > _SIZES[-1]], k=count):
        size = chance.choice(_SIZES)
        start = chance.randrange(len(article) - size)
        passage = article[start : start + size]
        while len(passage) > 2 and len(" ".join(passage)) > _MOST_CHARACTERS:
            passage.pop()
        copied.append((" ".join(passage), chance.choice(passage)))
        left_out.append((" ".join(passage), article[start + size]))
    for name, inputs in {"copied from the premise": copied, "from later in its article": left_out[::2]}.items():
        yield f"- Entailed, of {len(inputs)} sentences {name}: {np.mean(_verdicts(client, inputs) == _ENTAILMENT):.1%}"


def _zero_shot(client: Client, articles: dict[str, list[str]], count: int, chance: random.Random) -> Iterator[str]:
    """A paragraph's label is its article's title."""
    right = defaultdict(list)
    for title in chance.choices(list(articles), k=count):
        labels = [*chance.sample([other for other in articles if other != title], _CANDIDATE_LABELS - 1), title]
        paragraph = chance.choice(articles[title])
        for name, text in {"paragraphs": paragraph, "first sentences": _sentences(paragraph)[0]}.items():
            right[name].append(client.zero_shot(text, labels, "This text is about {}.") == title)
    for name, outcomes in right.items():
        yield f"- Zero-shot among {_CANDIDATE_LABELS} titles, on {count} {name}: {np.mean(outcomes):.1%}"


def _sentences(text: str) -> list[str]:
    return [piece for piece, is_sentence in split_sentences(text) if is_sentence]


def _verdicts(client: Client, inputs: Sequence[Texts]) -> np.ndarray:
    return client.probabilities(MNLI, inputs, truncate=True).argmax(axis=1)
