"""A torch model's raw outputs, for the tasks that no engine serves."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from groundedbert.engines.batching import Batched
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.tensors import as_tensors, batch_tokens
from groundedbert.text.tokenizer import Tokens


@torch.no_grad()
def outputs(
    model: GroundedBERTModel, forward: Callable[..., Tensor], inputs: Sequence[Tokens], progress: str | None = "Scoring"
) -> list[Tensor]:
    """The row that `forward` gives for each input, in their order."""
    device = next(model.eval().parameters()).device

    def run(batch: Sequence[Tokens], _alone: bool) -> Tensor:
        return forward(*as_tensors(model.tokenizer.pad(batch), device)).float().cpu()

    return Batched(run, batch_tokens(device))(inputs, progress)
