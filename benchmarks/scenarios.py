"""The loads that every server gets."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.client import body_of
from benchmarks.load import Call
from groundedbert.tasks.task import Task, Texts
from groundedbert.text.tokenizer import Tokenizer

ALONE, BUSY, BATCHES, LONG = "1 client", "16 clients", "batches of 256", "500 tokens"
_LONG_INPUTS = 100


@dataclass(frozen=True)
class Scenario:
    clients: int
    calls: Sequence[Call]
    warm_up: Sequence[Call]
    """Other texts of the same lengths."""


def build_scenarios(task: Task, inputs: Sequence[Texts], tokenizer: Tokenizer) -> dict[str, Scenario]:
    chance = random.Random(0)
    inputs = chance.sample(inputs, len(inputs))

    def calls(group: Sequence[Texts], size: int) -> list[Call]:
        return [
            Call.of(
                [body_of(task, texts) for texts in group[start : start + size]],
                sum(len(tokenizer.encode(texts)) for texts in group[start : start + size]),
            )
            for start in range(0, len(group), size)
        ]

    def scenario(clients: int, group: Sequence[Texts], size: int = 1) -> Scenario:
        others = [(f"So {first}", *rest) for first, *rest in reversed(group)]
        return Scenario(clients, calls(group, size), calls(others, min(size, 64)))

    singles = scenario(1, inputs)
    return {
        ALONE: singles,
        BUSY: Scenario(16, singles.calls, singles.warm_up),
        "64 clients": Scenario(64, singles.calls, singles.warm_up),
        BATCHES: scenario(2, inputs, size=256),
        "50 tokens": scenario(1, of_length(inputs, tokenizer, 50, _LONG_INPUTS)),
        LONG: scenario(1, of_length(inputs, tokenizer, 500, _LONG_INPUTS)),
    }


def of_length(inputs: Sequence[Texts], tokenizer: Tokenizer, tokens: int, count: int) -> list[Texts]:
    """Inputs of about `tokens` tokens, whose first text is followed by other inputs' and cut to fit."""
    chance, tokens, made = random.Random(tokens), min(tokens, tokenizer.max_length - 1), []
    for first, *rest in chance.choices(inputs, k=count):
        words = " ".join([first, *(texts[0] for texts in chance.choices(inputs, k=tokens // 3))]).split()[:tokens]
        while len(words) > 1 and (excess := len(tokenizer.encode((" ".join(words), *rest), True)) - tokens) > 0:
            del words[-max(1, excess // 2) :]
        made.append((" ".join(words), *rest))
    return made
