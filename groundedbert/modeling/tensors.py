"""Handing a batch of tokens to torch."""

import torch
from torch import Tensor

from groundedbert.text.tokenizer import Batch


def as_tensors(batch: Batch, device: torch.device | str) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(array).to(device) for array in batch)


def batch_tokens(device: torch.device) -> int:
    """How many padded tokens a batch needs to keep the device busy."""
    return 16_384 if device.type == "cuda" else 1024
