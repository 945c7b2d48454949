"""The loads that every server gets."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.client import body_of
from benchmarks.load import Call
from groundedbert.tasks import Task, Texts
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

    def of_length(tokens: int) -> list[Texts]:
        """Inputs whose first text is others' joined and cut to fit."""
        made = []
        for _, *rest in inputs[:_LONG_INPUTS]:
            words = " ".join(texts[0] for texts in chance.choices(inputs, k=tokens // 3)).split()[:tokens]
            while len(words) > 1 and (excess := len(tokenizer.encode((" ".join(words), *rest), True)) - tokens) > 0:
                del words[-max(1, excess // 2) :]
            made.append((" ".join(words), *rest))
        return made

    singles = scenario(1, inputs)
    return {
        ALONE: singles,
        BUSY: Scenario(16, singles.calls, singles.warm_up),
        "64 clients": Scenario(64, singles.calls, singles.warm_up),
        BATCHES: scenario(2, inputs, size=256),
        "50 tokens": scenario(1, of_length(50)),
        LONG: scenario(1, of_length(min(500, tokenizer.max_length - 2))),
    }
