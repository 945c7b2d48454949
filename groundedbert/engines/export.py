"""Traces a checkpoint's torch model into an OpenVINO graph.

It runs as a process of its own (`python -m groundedbert.engines.export CHECKPOINT TARGET`), so that the memory and
the imports that it needs are gone when it ends.
"""

import sys
import warnings
from pathlib import Path

import torch

from groundedbert.engines.graphs import CHECKSUM_FILE, GRAPH_FILE, checksums
from groundedbert.engines.openvino_runtime import ov
from groundedbert.engines.torch_engine import as_tensors
from groundedbert.errors import DiskFullError, GroundedBERTError, is_disk_full
from groundedbert.modeling.model import GroundedBERT
from groundedbert.modeling.pretrained import quiet_transformers
from groundedbert.paths import new_folder
from groundedbert.text.tokenizer import Batch


def export(checkpoint: Path, target: Path) -> None:
    model = GroundedBERT.from_pretrained(checkpoint).freeze()
    model.forward = model.logit_parts  # type: ignore[method-assign]
    tokenizer = model.tokenizer
    example = tokenizer.pad([tokenizer.encode((text,)) for text in ("a b c", "a")])
    with torch.no_grad(), quiet_transformers(), warnings.catch_warnings(action="ignore"):
        shapes = [(name, [-1, -1]) for name in Batch._fields]
        graph = ov.convert_model(model, example_input=as_tensors(example, "cpu"), input=shapes)
    with new_folder(target) as folder:
        ov.save_model(graph, folder / GRAPH_FILE, compress_to_fp16=True)
        tokenizer.save(folder)
        (folder / CHECKSUM_FILE).write_bytes(checksums(folder))


if __name__ == "__main__":
    try:
        export(*map(Path, sys.argv[1:]))
    except Exception as error:
        if not isinstance(error, GroundedBERTError | OSError) and not is_disk_full(error):
            raise
        print(DiskFullError() if is_disk_full(error) else error)
        sys.exit(1)
