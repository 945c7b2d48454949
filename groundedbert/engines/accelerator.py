"""Running torch through Accelerate, as training and evaluation do. Serving does not import this."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator
from peft.helpers import disable_input_dtype_casting
from torch import nn

from groundedbert.engines.devices import choose_device, has_native_bfloat16

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # Options of glibc's mallopt.


def start_accelerator() -> Accelerator:
    """An accelerator for the device that `GROUNDEDBERT_DEVICE` asks for, in bfloat16 if the hardware has that."""
    device = choose_device()
    if device != "cpu" and "LOCAL_RANK" not in os.environ:  # Under torchrun, each process has its own GPU.
        os.environ.setdefault("ACCELERATE_TORCH_DEVICE", device)
    if device == "cpu":
        _keep_memory_tidy()
    precision = "bf16" if has_native_bfloat16(device) else "no"
    return Accelerator(cpu=device == "cpu", mixed_precision=precision)


def _keep_memory_tidy() -> None:
    """Keeps the kernel caches small: every batch has a new shape, and kernels for each would take gigabytes."""
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for threshold in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):  # So each step reuses the memory of the last.
            mallopt(threshold, 2**31 - 1)


@contextmanager
def ready_for_autocast(accelerator: Accelerator, model: nn.Module) -> Iterator[None]:
    """Holds the frozen weights in bfloat16 during the block. Autocast would convert them again at every step."""
    frozen = [
        layer.weight for layer in model.modules() if isinstance(layer, nn.Linear) and not layer.weight.requires_grad
    ]
    originals = [weight.data for weight in frozen]
    if accelerator.mixed_precision == "bf16":
        for weight in frozen:
            weight.data = weight.data.bfloat16()
    try:
        with disable_input_dtype_casting(model):  # PEFT would cast each adapter's input up to float32.
            yield
    finally:
        for weight, original in zip(frozen, originals, strict=True):
            weight.data = original


@contextmanager
def running(model: nn.Module) -> Iterator[torch.device]:
    """Lets the block run `model` without gradients, on the device and in the precision that training uses."""
    accelerator = start_accelerator()
    model.to(accelerator.device).eval()
    with torch.no_grad(), ready_for_autocast(accelerator, model), accelerator.autocast():
        yield accelerator.device
