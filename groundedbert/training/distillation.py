"""Training the pooling that `GroundedBERT.encode` uses. The encoder itself stays as it is.

The pooling learns two things: to give pairs that people rated a cosine in proportion to their rating, and to give
other sentences the cosines that a teacher gives them. The teacher is a sentence-transformers model.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import torch
from accelerate import Accelerator
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.engines.accelerator import running
from groundedbert.engines.batching import Batched
from groundedbert.errors import DataError
from groundedbert.evaluation.any_task import evaluate_similarity
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pooling import LearnedPooling, early_states, windows
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.modeling.tensors import as_tensors, batch_tokens
from groundedbert.text.tokenizer import Tokens
from groundedbert.training.loop import Schedule, fit, state_file

_SIZE = 384
_TOP_RATING = 5
_FEWEST_RATED = 100
# There are far fewer rated pairs than other sentences, so each rated pair comes several times in an epoch.
_RATED_REPEATS = 2
_COMPARED_AT_ONCE = 1024


class Pair(NamedTuple):
    """Two indexes into a lesson's sentences, and the cosine that their vectors should have."""

    first: int
    second: int
    cosine: float


@dataclass(frozen=True)
class Lesson:
    """What is taught, which is the same for every encoder."""

    sentences: list[str]
    vectors: Tensor
    """The teacher's unit vector for each sentence."""
    pairs: list[Pair]
    held_out: list[Example]

    @classmethod
    def prepare(cls, teacher: str, rated: Sequence[Example], more: Sequence[str]) -> Self:
        if len(rated) < _FEWEST_RATED or not all(0 <= pair.target[0] <= _TOP_RATING for pair in rated):
            raise DataError(f"Distilling needs at least {_FEWEST_RATED} pairs, each rated from 0 to {_TOP_RATING}.")
        rated, held_out = hold_out(rated, most=1000)
        sentences = list(dict.fromkeys(chain(*(pair.texts for pair in rated), more)))
        states = _token_states(teacher, sentences, is_teacher=True)
        vectors = functional.normalize(torch.cat(states).float())
        places = {sentence: place for place, sentence in enumerate(sentences)}
        pairs = [Pair(places[pair.texts[0]], places[pair.texts[1]], pair.target[0] / _TOP_RATING) for pair in rated]
        return cls(sentences, vectors, pairs * _RATED_REPEATS + _nearest_neighbours(vectors), held_out)


def _nearest_neighbours(vectors: Tensor) -> list[Pair]:
    """Each sentence with the one that is most like it. Random pairs would nearly all be unrelated."""
    # The best match of a sentence is the sentence itself, so the second best is taken.
    best = [(part @ vectors.T).topk(2) for part in vectors.split(_COMPARED_AT_ONCE)]
    others, cosines = torch.cat([top.indices[:, 1] for top in best]), torch.cat([top.values[:, 1] for top in best])
    return list(map(Pair, range(len(vectors)), others.tolist(), cosines.tolist()))


def _token_states(source: str, texts: Sequence[str], is_teacher: bool = False) -> list[Tensor]:
    """Each text's early states [tokens, hidden size]. For a teacher, it is one row: the mean of its last layer."""
    model = GroundedBERTModel(CheckpointConfig(), load_pretrained(hub.locate(source)[1])).freeze()
    tokenizer, encoder = model.tokenizer, model.encoder

    def run(inputs: Sequence[Tokens], _alone: bool) -> list[Tensor]:
        batch = as_tensors(tokenizer.pad(inputs), device)
        states = encoder(*batch, first_only=False)[-1] if is_teacher else early_states(encoder, *batch)
        each = states.half().split(list(map(len, inputs)))
        return [rows.mean(dim=0, keepdim=True) if is_teacher else rows for rows in each]

    inputs = [tokenizer.encode((text,), True) if is_teacher else windows(tokenizer, text)[0] for text in texts]
    with running(encoder) as device:
        return Batched(run, batch_tokens(device))(inputs, source)


def distill(accelerator: Accelerator, encoder: str, lesson: Lesson, schedule: Schedule, file: Path) -> dict[str, float]:
    """Writes a pooling for `encoder` to `file`, and returns its scores on the rated pairs that were held out."""
    texts = [*lesson.sentences, *(text for pair in lesson.held_out for text in pair.texts)]
    states = dict(zip(texts, _token_states(encoder, texts), strict=True))
    torch.manual_seed(schedule.seed)
    sample = torch.cat([states[text] for text in random.Random(0).choices(lesson.sentences, k=2000)]).float()
    pooling = LearnedPooling(_SIZE, sample.shape[1])
    pooling.mean.copy_(sample.mean(dim=0))
    pooling.spread.copy_(sample.std(dim=0))

    def embed(texts: Sequence[str]) -> Tensor:
        rows = [states[text].float() for text in texts]
        lengths = torch.tensor(list(map(len, rows)), device=accelerator.device)
        return functional.normalize(pooling.pool(torch.cat(rows), lengths))

    def batches(_epoch: int, chance: random.Random) -> list[list[Pair]]:
        pile, size = chance.sample(lesson.pairs, len(lesson.pairs)), schedule.batch_size
        return [pile[start : start + size] for start in range(0, len(pile), size)]

    def loss_of(pairs: Sequence[Pair]) -> Tensor:
        firsts, seconds, cosines = map(list, zip(*pairs, strict=True))
        ours, teachers = (
            embed([lesson.sentences[index] for index in firsts + seconds]),
            lesson.vectors[firsts + seconds],
        )
        within_pairs = functional.mse_loss(torch.mul(*ours.chunk(2)).sum(dim=1), ours.new_tensor(cosines))
        return within_pairs + functional.mse_loss(ours @ ours.T, teachers @ teachers.T)

    state = state_file(file, encoder, schedule, lesson.sentences, lesson.pairs)
    fit(accelerator, pooling, batches, loss_of, schedule, state)
    save_file({name: weight.cpu().half() for name, weight in pooling.state_dict().items()}, file)
    state.unlink()
    return evaluate_similarity(lambda texts: embed(texts).detach().cpu().numpy(), lesson.held_out)
