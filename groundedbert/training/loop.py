"""The training loop that every objective shares: seeded, resumable, on Accelerate."""

import hashlib
import os
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from groundedbert.engines.devices import choose_device, has_native_bfloat16

T = TypeVar("T")

_SAVE_EVERY = 100
_WARMUP_SHARE = 0.06


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    seed: int = 0


def start_accelerator() -> Accelerator:
    """On the device that `GROUNDEDBERT_DEVICE` asks for, in bfloat16 where the hardware has it."""
    device = choose_device()
    if device != "cpu":
        os.environ.setdefault("ACCELERATE_TORCH_DEVICE", device)
    return Accelerator(cpu=device == "cpu", mixed_precision="bf16" if has_native_bfloat16(device) else "no")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def state_file(output: Path, *identity: object) -> Path:
    """Where a run keeps its progress. Only a run with the same settings and data finds it."""
    return output.with_name(f"{output.name}.{fingerprint(*identity)}.resume")


def fit(
    accelerator: Accelerator,
    model: nn.Module,
    batches: Callable[[int, random.Random], Sequence[T]],
    loss_of: Callable[[T], Tensor],
    schedule: Schedule,
    state: Path,
) -> None:
    """Trains the weights that require a gradient. `batches` deals one epoch, with as many batches each time.

    All chance derives from the seed and the step, so a resumed run ends exactly as an unbroken one.
    """
    weights = {name: weight for name, weight in model.to(accelerator.device).named_parameters() if weight.requires_grad}
    groups = [
        {"params": [weight for weight in weights.values() if weight.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [weight for weight in weights.values() if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)
    epoch, dealt = 0, batches(0, random.Random(f"{schedule.seed}/0"))
    per_epoch = len(dealt)
    total = per_epoch * schedule.epochs
    scheduler = get_linear_schedule_with_warmup(optimizer, int(total * _WARMUP_SHARE), total)
    if state.exists():
        saved = torch.load(state, map_location=accelerator.device, weights_only=True)
        model.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        scheduler.load_state_dict(saved["scheduler"])

    model.train()
    start, mean_loss = scheduler.last_epoch, None
    steps = tqdm(range(start, total), desc="Training", initial=start, total=total, mininterval=1)
    with frozen_layers_in_autocast_precision(accelerator, model):
        for step in steps:
            if step // per_epoch != epoch:
                epoch = step // per_epoch
                dealt = batches(epoch, random.Random(f"{schedule.seed}/{epoch}"))
            torch.manual_seed(schedule.seed * 1_000_003 + step)
            with accelerator.autocast():
                loss = loss_of(dealt[step % per_epoch])
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
            mean_loss = loss.item() if mean_loss is None else 0.98 * mean_loss + 0.02 * loss.item()
            steps.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            if (step + 1) % _SAVE_EVERY == 0 or step + 1 == total:
                _save(state, weights=weights, optimizer=optimizer.state_dict(), scheduler=scheduler.state_dict())
    model.eval()


@contextmanager
def frozen_layers_in_autocast_precision(accelerator: Accelerator, model: nn.Module) -> Iterator[None]:
    """Autocast would convert each frozen weight again at every step, which takes much of a small batch's time."""
    frozen = [
        layer.weight for layer in model.modules() if isinstance(layer, nn.Linear) and not layer.weight.requires_grad
    ]
    originals = [weight.data for weight in frozen]
    if accelerator.mixed_precision == "bf16":
        for weight in frozen:
            weight.data = weight.data.bfloat16()
    try:
        yield
    finally:
        for weight, original in zip(frozen, originals, strict=True):
            weight.data = original


def _save(file: Path, **content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, partial := file.with_suffix(".partial"))
    partial.replace(file)
