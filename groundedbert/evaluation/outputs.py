"""A torch model's raw outputs, for the tasks that no engine serves."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from groundedbert.engines.batching import Batched
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.tensors import as_tensors, batch_tokens
from groundedbert.text.tokenizer import Tokens


def in_batches(
    model: GroundedBERTModel, forward: Callable[..., Tensor], per_token: bool = False
) -> Batched[Tokens, Tensor]:
    """Makes `forward`, which takes a batch's three tensors, into a function of any number of tokenized inputs.

    `forward` gives a row for each input or, with `per_token`, a row for each token of all inputs end to end.
    """
    device = next(model.eval().parameters()).device

    @torch.no_grad()
    def run(batch: Sequence[Tokens], _alone: bool) -> Iterable[Tensor]:
        rows = forward(*as_tensors(model.tokenizer.pad(batch), device)).float().cpu()
        return rows.split(list(map(len, batch))) if per_token else rows

    return Batched(run, batch_tokens(device))
