"""Noticing weights that training has ruined."""

from torch import nn

from groundedbert.errors import CheckpointError


def require_finite(model: nn.Module) -> None:
    for name, weight in model.state_dict().items():
        if not weight.isfinite().all():
            name = name.removeprefix("encoder.transformer.")
            raise CheckpointError(f"{name} holds NaN or infinity. Use a checkpoint from before training diverged.")
