"""Runs the model in torch, on the device and in the precision of its weights."""

import torch
from torch import Tensor, nn

from groundedbert.engines import Logits
from groundedbert.text.tokenizer import Batch


def as_tensors(batch: Batch, device: torch.device | str) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(array).to(device) for array in batch)


class TorchEngine:
    name = "torch"

    def __init__(self, model: nn.Module) -> None:
        self._model = model.eval()
        weight = next(model.parameters())
        self.device = str(weight.device)
        self.precision = str(weight.dtype).removeprefix("torch.")
        self.batch_tokens = 16_384 if weight.is_cuda else 1024

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> Logits:
        return self._model(*as_tensors(batch, self.device)).float().cpu().numpy()
