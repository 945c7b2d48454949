"""Traces a network's torch module into an OpenVINO graph.

It runs as a process of its own, so that the memory and the imports that it needs are gone when it ends. It reads the
`Network` and the target folder, pickled, from its standard input.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import torch

from groundedbert.engines.graphs import CHECKSUM_FILE, FACTS_FILE, GRAPH_FILE, checksums
from groundedbert.engines.network import Network
from groundedbert.engines.openvino_runtime import ov
from groundedbert.errors import DiskFullError, GroundedBERTError, is_disk_full
from groundedbert.modeling.pretrained import quiet_transformers
from groundedbert.paths import new_folder


def export(network: Network, target: Path) -> None:
    definition = network.build()
    example = tuple(map(torch.from_numpy, definition.example.values()))
    shapes = [list(definition.shapes[name]) for name in definition.example]
    with torch.no_grad(), quiet_transformers(), warnings.catch_warnings(action="ignore"):
        graph = ov.convert_model(definition.module.eval(), example_input=example, input=shapes)
    for port, name in zip([*graph.inputs, *graph.outputs], [*definition.example, *definition.outputs], strict=True):
        port.get_tensor().set_names({name})
    with new_folder(target) as folder:
        ov.save_model(graph, folder / GRAPH_FILE, compress_to_fp16=not network.full_precision)
        if definition.tokenizer:
            definition.tokenizer.save(folder)
        (folder / FACTS_FILE).write_text(json.dumps(definition.facts))
        (folder / CHECKSUM_FILE).write_bytes(checksums(folder))


if __name__ == "__main__":
    try:
        export(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        if not isinstance(error, GroundedBERTError | OSError) and not is_disk_full(error):
            raise
        print(DiskFullError() if is_disk_full(error) else error)
        sys.exit(1)
