"""Choosing where a model runs. On a machine without NVIDIA's driver this imports no torch."""

import ctypes
import os
import re
import subprocess
import sys
from functools import cache

from groundedbert.errors import DeviceError


def choose_device(requested: str | None = None) -> str:
    """`cpu`, `cuda` or `cuda:N`, from `requested`, `GROUNDEDBERT_DEVICE` or, for `auto`, the hardware."""
    name = (requested or os.environ.get("GROUNDEDBERT_DEVICE") or "auto").strip().lower()
    if name == "auto":
        return "cuda" if cuda_devices() else "cpu"
    if name == "cpu":
        return name
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if match is None:
        raise DeviceError(f"Unknown device {name!r}. Set GROUNDEDBERT_DEVICE to auto, cpu, cuda or cuda:N.")
    if int(match[1] or 0) >= cuda_devices():
        raise DeviceError(
            f"The device {name} was asked for, but torch finds {cuda_devices() or 'no'} CUDA GPUs here. "
            "Check the driver and torch's build, or set GROUNDEDBERT_DEVICE=cpu."
        )
    return name


@cache
def cuda_devices() -> int:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    # Another process asks, because CUDA cannot be used after a fork from a process that has touched it.
    ask = "import torch; print(torch.cuda.device_count() if torch.cuda.is_available() else 0)"
    return int(subprocess.run([sys.executable, "-c", ask], capture_output=True, check=True).stdout.split()[-1])


def has_native_bfloat16(device: str) -> bool:
    if device == "cpu":
        from groundedbert.engines.openvino_engine import cpu_precision

        return cpu_precision() == "bfloat16"
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))
