"""The peers' commands. Each is run with several settings, and its best figure in each column counts."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from benchmarks.servers import ENVIRONMENT
from groundedbert.errors import GroundedBERTError

OURS, STOCK, TUNED = "ours", "stock", "tuned"


@dataclass(frozen=True)
class Contender:
    kind: str
    settings: str
    command: Sequence[str]
    environment: dict[str, str] = field(default_factory=dict)


def installed_peers() -> list[str]:
    return [STOCK, *[TUNED] * all(map(find_spec, ("litserve", "onnxruntime", "onnx")))]


def peers(kinds: Sequence[str], task: str, encoder: Path, folder: Path) -> Iterator[Contender]:
    if not kinds:
        return
    runtimes = ["openvino", "onnxruntime"] if TUNED in kinds else []
    export = [sys.executable, "-m", "benchmarks.peers.model", str(encoder), task, str(folder), *runtimes]
    if (result := subprocess.run(export, env=ENVIRONMENT, capture_output=True, text=True, check=False)).returncode:
        raise GroundedBERTError(f"Cannot export the peers' model:\n{result.stderr[-2000:]}")
    cores = os.cpu_count() or 1
    for workers, threads in dict.fromkeys([(1, cores), (cores, 1)]):
        layout = f"{workers}×{threads} threads"
        if STOCK in kinds:
            options = f"--bind 127.0.0.1:{{port}} --workers {workers} --timeout 600 --no-control-socket"
            environment = {"PEER_TASK": task, "PEER_MODEL": str(folder), "PEER_THREADS": str(threads)}
            command = [sys.executable, "-m", "gunicorn", *options.split(), "benchmarks.peers.stock"]
            yield Contender(STOCK, layout, command, environment)
        for runtime in runtimes:
            for wait in (0.0, 0.002) if runtime == "openvino" else (0.002,):
                options = f"--task {task} --port {{port}} --runtime {runtime} --workers {workers} --threads {threads}"
                command = [sys.executable, "-m", "benchmarks.peers.tuned", *options.split(), f"--wait={wait}"]
                yield Contender(TUNED, f"{runtime}, {layout}, {wait * 1000:g} ms", [*command, f"--model={folder}"])
