"""Picks the engine for a device, and imports only that one."""

import os
from dataclasses import dataclass
from pathlib import Path

from groundedbert.config import CheckpointConfig
from groundedbert.engines import Engine
from groundedbert.engines.devices import choose_device
from groundedbert.engines.graphs import GRAPH_FILE, graph_folder
from groundedbert.errors import DeviceError
from groundedbert.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Backend:
    device: str
    engine: str


def choose_backend(device: str | None = None, engine: str | None = None) -> Backend:
    device = choose_device(device)
    engine = (engine or os.environ.get("GROUNDEDBERT_ENGINE") or "auto").strip().lower()
    if engine == "auto":
        engine = "openvino" if device == "cpu" else "torch"
    if engine not in ("openvino", "torch"):
        raise DeviceError(f"Unknown engine {engine!r}. Set GROUNDEDBERT_ENGINE to auto, openvino or torch.")
    if engine == "openvino" and device != "cpu":
        raise DeviceError("The openvino engine runs on the CPU. Set GROUNDEDBERT_DEVICE=cpu, or use the torch engine.")
    return Backend(device, engine)


def prepare(checkpoint: Path) -> None:
    """Does a first load's slow work, fetching and exporting, in a way that is safe before a fork."""
    if choose_backend().engine == "openvino":
        graph_folder(checkpoint)
    elif encoder := CheckpointConfig.read(checkpoint).encoder:
        from groundedbert.hub import fetch

        fetch(encoder)


def load_engine(checkpoint: Path, device: str | None, engine: str | None) -> tuple[Tokenizer, Engine]:
    backend = choose_backend(device, engine)
    if backend.engine == "openvino":
        from groundedbert.engines.openvino_engine import OpenVINOEngine

        folder = graph_folder(checkpoint)
        tokenizer = Tokenizer.load(folder)
        return tokenizer, OpenVINOEngine(folder / GRAPH_FILE, tokenizer.max_length)

    import torch

    from groundedbert.engines.cuda_graphs import CudaGraphs
    from groundedbert.engines.torch_engine import TorchEngine
    from groundedbert.modeling.model import GroundedBERT

    model = GroundedBERT.from_pretrained(checkpoint).freeze()
    if backend.device == "cpu":
        return model.tokenizer, TorchEngine(model)
    with torch.cuda.device(torch.device(backend.device).index or 0):
        model.half().to(backend.device)
        return model.tokenizer, TorchEngine(model, CudaGraphs(model))
