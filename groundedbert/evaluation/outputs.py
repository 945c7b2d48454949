"""A torch model's raw outputs, for the tasks that no engine serves."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from tqdm import tqdm

from groundedbert.engines.batching import group_by_length
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.tensors import as_tensors
from groundedbert.text.tokenizer import Tokens

_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 16_384}


@torch.no_grad()
def outputs(model: GroundedBERTModel, forward: Callable[..., Tensor], inputs: Sequence[Tokens]) -> list[Tensor]:
    """The row that `forward` gives for each input, in their order."""
    device = next(model.eval().parameters()).device
    rows: dict[int, Tensor] = {}
    groups = list(group_by_length([len(tokens) for tokens in inputs], _TOKENS_AT_ONCE[device.type]))
    for group in tqdm(groups, "Scoring", leave=False, disable=None):
        batch = as_tensors(model.tokenizer.pad([inputs[index] for index in group]), device)
        rows |= dict(zip(group, forward(*batch).float().cpu(), strict=True))
    return [rows[index] for index in range(len(inputs))]
