"""Loads a network on the engine that suits the device, and imports only that engine."""

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from groundedbert.checkpoints.config import CheckpointConfig, HubModel
from groundedbert.engines.devices import choose_device
from groundedbert.engines.engine import Engine
from groundedbert.engines.graphs import FACTS_FILE, GRAPH_FILE, graph_folder
from groundedbert.engines.network import Network
from groundedbert.errors import DeviceError
from groundedbert.text.tokenizer import TOKENIZER_FILE, Tokenizer


@dataclass(frozen=True)
class LoadedNetwork:
    """An engine, with what the network's `Definition` gave beside its module."""

    engine: Engine
    tokenizer: Tokenizer | None
    facts: Mapping[str, Any]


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


def prepare(network: Network) -> None:
    """Does the slow part of a first load, which is fetching and exporting, without importing torch."""
    if choose_backend().engine == "openvino":
        graph_folder(network)
        return
    published = CheckpointConfig.read(network.source).encoder if isinstance(network.source, Path) else network.source
    if isinstance(published, HubModel):
        from groundedbert.checkpoints.hub import fetch

        fetch(published)


def load_network(network: Network, backend: Backend) -> LoadedNetwork:
    """Models that name the same published encoder share one copy of it, for as long as any of them keeps the result."""
    load = _load_graph if backend.engine == "openvino" else _load_module
    if isinstance(network.source, Path):  # Its files may have changed since it was last loaded.
        return load(network, backend)
    key = network, backend
    with _locks.setdefault(key, threading.Lock()):
        return _shared.get(key) or _shared.setdefault(key, load(network, backend))


def _load_graph(network: Network, _backend: Backend) -> LoadedNetwork:
    from groundedbert.engines.openvino_engine import OpenVINOEngine

    folder = graph_folder(network)
    tokenizer = Tokenizer.load(folder) if (folder / TOKENIZER_FILE).exists() else None
    engine = OpenVINOEngine(folder / GRAPH_FILE, tokenizer.max_length if tokenizer else None, network.full_precision)
    return LoadedNetwork(engine, tokenizer, json.loads((folder / FACTS_FILE).read_bytes()))


def _load_module(network: Network, backend: Backend) -> LoadedNetwork:
    import torch

    from groundedbert.engines.cuda_graphs import CudaGraphs
    from groundedbert.engines.torch_engine import TorchEngine

    definition, graphs = network.build(), None
    if backend.device != "cpu":
        torch.backends.cudnn.allow_tf32 = False  # Or float32 convolutions would be rounded like float16 ones.
        with torch.cuda.device(torch.device(backend.device).index or 0):
            definition.module.eval().to(backend.device, torch.float32 if network.full_precision else torch.float16)
            graphs = CudaGraphs(definition.module, definition.tokenizer.max_length) if definition.tokenizer else None
    return LoadedNetwork(TorchEngine(definition, graphs), definition.tokenizer, definition.facts)


_shared: WeakValueDictionary[tuple[Network, Backend], LoadedNetwork] = WeakValueDictionary()
_locks: dict[tuple[Network, Backend], threading.Lock] = {}
