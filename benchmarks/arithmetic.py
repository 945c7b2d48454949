"""How much of the machine's matrix-product rate a load reaches."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from groundedbert import GroundedBERT
from groundedbert.engines.devices import choose_device, has_native_bfloat16


@dataclass(frozen=True)
class Work:
    """The floating-point operations of the linear layers as they are run. Padding and attention count for nothing."""

    per_token: int
    per_input: int

    @classmethod
    def of(cls, checkpoint: Path) -> Self:
        model = GroundedBERT.from_pretrained(checkpoint).freeze()
        *whole, last = model.encoder.stack.layer
        attention = last.get_submodule(model.encoder.family.attention)
        key_and_value = sum(_flops(getattr(attention, name)) for name in model.encoder.family.projections[1:])
        on_top = _flops(model.pooler) + (_flops(model.grounding.text) if model.grounding else 0)
        return cls(sum(map(_flops, whole)) + key_and_value, _flops(last) - key_and_value + on_top)

    def rate(self, inputs_per_second: float, tokens_per_second: float) -> float:
        return self.per_input * inputs_per_second + self.per_token * tokens_per_second


def _flops(module: torch.nn.Module) -> int:
    return sum(2 * layer.weight.numel() for layer in module.modules() if isinstance(layer, torch.nn.Linear))


def matrix_product_rate() -> float:
    """The serving device's best FLOP/s on square matrices, in the precision that it serves in."""
    best, device = 0.0, choose_device()
    dtype = torch.float16 if device != "cpu" else torch.bfloat16 if has_native_bfloat16(device) else torch.float32
    for size in (1024, 2048, 4096):
        matrix = torch.randn(size, size).to(device, dtype)
        for _ in range(6):
            began = time.perf_counter()
            (matrix @ matrix)[0, 0].item()  # Reading a value waits for a GPU.
            best = max(best, 2 * size**3 / (time.perf_counter() - began))
    return best
