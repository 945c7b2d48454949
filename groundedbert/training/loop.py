"""The training loop that every objective shares: seeded, resumable, on Accelerate."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from groundedbert.engines.accelerator import ready_for_autocast
from groundedbert.features.cache import fingerprint

T = TypeVar("T")

_SAVE_EVERY = 100
_SORTED_BATCHES = 8
_WARMUP_SHARE = 0.06


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    seed: int = 0
    dropout: bool = True
    """Turning dropout off saves a quarter of each step on a CPU, and does little harm in a run of one epoch."""


def state_file(output: Path, *identity: object) -> Path:
    """Where a run keeps its progress. Only a run with the same settings and data finds it."""
    return output.with_name(f"{output.name}.{fingerprint(*identity)}.resume")


def shuffled_batches(
    items: Sequence[T], length_of: Callable[[T], int], size: int, chance: random.Random
) -> list[list[T]]:
    """Shuffled batches, each of roughly one length."""
    chance.shuffle(pile := list(items))
    batches = []
    for start in range(0, len(pile), size * _SORTED_BATCHES):
        pool = sorted(pile[start : start + size * _SORTED_BATCHES], key=length_of)
        batches += [pool[index : index + size] for index in range(0, len(pool), size)]
    chance.shuffle(batches)
    return batches


class _Objective(nn.Module):
    """A model with its loss as the forward pass, which is what Accelerate casts and synchronises."""

    def __init__(self, model: nn.Module, loss_of: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.model, self.loss_of = model, loss_of

    def forward(self, batch: object) -> Tensor:
        return self.loss_of(batch)


def fit(
    accelerator: Accelerator,
    model: nn.Module,
    batches: Callable[[int, random.Random], Sequence[Sequence[T]]],
    loss_of: Callable[[Sequence[T]], Tensor],
    schedule: Schedule,
    state: Path,
    paces: Mapping[str, float] | None = None,
    parts: Callable[[Sequence[T]], Sequence[Sequence[T]]] = lambda batch: [batch],
) -> None:
    """Trains the weights that require a gradient. `batches` gives an epoch's batches, equally many each time.

    All randomness comes from the seed and the step, so a resumed run ends exactly as an unbroken one. Under
    torchrun, the processes share out each batch, so `loss_of` must be a mean over its items. `paces` multiplies
    the learning rate of the weights whose names start with a key. `parts` divides a batch into pieces that are run
    one after another, for the same gradient in less memory.
    """
    weights = {name: weight for name, weight in model.to(accelerator.device).named_parameters() if weight.requires_grad}
    optimizer = _optimizer(weights, schedule, paces or {})
    epoch, dealt = 0, batches(0, random.Random(f"{schedule.seed}/0"))
    per_epoch = len(dealt)
    total = per_epoch * schedule.epochs
    scheduler = get_linear_schedule_with_warmup(optimizer, int(total * _WARMUP_SHARE), total)
    if state.exists():
        saved = torch.load(state, map_location=accelerator.device, weights_only=True)
        model.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        scheduler.load_state_dict(saved["scheduler"])

    model.train(schedule.dropout)
    start, mean_loss = scheduler.last_epoch, None
    objective = accelerator.prepare_model(_Objective(model, loss_of))
    rank, processes = accelerator.process_index, accelerator.num_processes
    steps = tqdm(range(start, total), desc="Training", initial=start, total=total, mininterval=1, disable=rank > 0)
    with ready_for_autocast(accelerator, model):
        for step in steps:
            if step // per_epoch != epoch:
                epoch = step // per_epoch
                dealt = batches(epoch, random.Random(f"{schedule.seed}/{epoch}"))
            torch.manual_seed((schedule.seed * 1_000_003 + step) * processes + rank)
            batch = dealt[step % per_epoch]
            share = batch[rank::processes]
            # With no share, a process still takes part in averaging the gradients.
            loss = _backward(accelerator, objective, parts(share or batch), len(share) * processes / len(batch))
            accelerator.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
            mean_loss = loss if mean_loss is None else 0.98 * mean_loss + 0.02 * loss
            steps.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            if rank == 0 and ((step + 1) % _SAVE_EVERY == 0 or step + 1 == total):
                _save(state, weights=weights, optimizer=optimizer.state_dict(), scheduler=scheduler.state_dict())
    model.eval()


def _backward(accelerator: Accelerator, objective: nn.Module, parts: Sequence[Sequence[T]], weight: float) -> float:
    """Adds `weight` times the gradient of the mean loss over all the parts' items, and returns that loss."""
    total, count = 0.0, sum(map(len, parts))
    for part in parts:
        # Processes may have different numbers of parts, so they exchange gradients only after the last.
        with nullcontext() if part is parts[-1] else accelerator.no_sync(objective):
            loss = objective(part) * (len(part) / count)
            accelerator.backward(loss * weight)
        total += loss.item()
    return total


def _optimizer(weights: Mapping[str, Tensor], schedule: Schedule, paces: Mapping[str, float]) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, weight in weights.items():
        pace = next((pace for start, pace in paces.items() if name.startswith(start)), 1.0)
        groups[pace * schedule.learning_rate, schedule.weight_decay * (weight.ndim > 1)].append(weight)
    settings = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
    return torch.optim.AdamW(settings, fused=True)


def _save(file: Path, **content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, partial := file.with_suffix(".partial"))
    partial.replace(file)
